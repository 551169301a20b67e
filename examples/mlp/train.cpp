/// Trains a multilayer perceptron with Adam, on random data, and prints each step's loss. Weights,
/// moments and activations take 16·WIDTH² bytes a layer, and need not fit in MEMORY.
///
///   mlp MEMORY [LAYERS WIDTH STEPS [DEVICE]]
///
/// The batch is as large as the width. The layers have no biases, and all but the last a ReLU.

#include <cstdio>
#include <string>

#include "outcore/error.h"
#include "tasks.h"

namespace mlp {
namespace {

using outcore::Graph;
using Matrix = outcore::Matrix<float>;

/// Tiles along each side of a matrix.
constexpr Index tiles = 2;

template <class Visit>
void for_tiles(const Visit& visit) {
  for (Index n = 0; n < tiles * tiles; ++n) visit(n / tiles, n % tiles);
}

/// Uniform in [-1, 1), from the finaliser of SplitMix64.
float noise(std::uint64_t n) {
  n = (n ^ n >> 30U) * 0xbf58476d1ce4e5b9;
  n = (n ^ n >> 27U) * 0x94d049bb133111eb;
  return static_cast<float>(n >> 40U) * 0x1p-23F - 1;
}

class Network {
 public:
  Network(outcore::Runtime& runtime, Index layers, Index width) : runtime_(runtime), width_(width) {
    Graph graph(runtime);
    randomise(graph, input_, 1, 1);
    randomise(graph, target_, 2, 1);
    for (Index l = 0; l < layers; ++l) {
      const Layer& layer = layers_.emplace_back(Layer{zeros(), zeros(), zeros()});
      randomise(graph, layer.w, 3 + l, std::sqrt(6 / static_cast<float>(width)));
    }
    graph.plan().run();
  }

  /// Returns the mean squared error before the step.
  double train(int step) {
    Graph graph(runtime_);
    graph.reserve_per_worker(8 << 20);  // The BLAS's buffers.
    graph.keep_order();
    std::vector x{input_};
    for (const Layer& layer : layers_) x.push_back(forward(graph, x.back(), layer));

    const auto squares = runtime_.matrix<double>({1, 1}, {1, 1});
    Matrix delta = x.back();
    for_tiles([&](Index i, Index j) {
      for_elements(graph, "error", Subtract{}, read(target_(i, j)), update(delta(i, j)));
      graph.task("loss", read(delta(i, j)), update(squares(0, 0)))
          .cpu([](In d, outcore::View<double> sum) {
            for (Index n = 0; n < d.rows * d.cols; ++n) sum(0, 0) += d.data[n] * d.data[n];
          });
    });
    double sum = 0;
    graph.fetch(squares(0, 0), &sum);

    const Adam adam{static_cast<float>(0.02 / width_ * std::sqrt(1 - std::pow(0.999, step)) /
                                       (1 - std::pow(0.9, step)))};
    for (std::size_t l = layers_.size(); l-- > 0;)
      delta = backward(graph, x[l], layers_[l], delta, adam);
    graph.plan().run();
    return sum / static_cast<double>(width_ * width_);
  }

 private:
  struct Layer {
    Matrix w;
    Matrix m;
    Matrix v;
  };

  Matrix zeros() {
    return runtime_.matrix<float>({width_, width_}, {width_ / tiles, width_ / tiles});
  }

  Matrix temporary(Graph& graph) {
    Matrix matrix = zeros();
    graph.discard(matrix);
    return matrix;
  }

  void randomise(Graph& graph, const Matrix& matrix, Index stream, float scale) const {
    for_tiles([&](Index i, Index j) {
      graph.task("randomise", write(matrix(i, j))).cpu([=, width = width_](Out tile) {
        for (Index row = 0; row < tile.rows; ++row) {
          const Index first = (stream * width + i * tile.rows + row) * width + j * tile.cols;
          for (Index col = 0; col < tile.cols; ++col) tile(row, col) = scale * noise(first + col);
        }
      });
    });
  }

  Matrix forward(Graph& graph, const Matrix& x, const Layer& layer) {
    Matrix y = temporary(graph);
    for_tiles([&](Index i, Index j) {
      for (Index k = 0; k < tiles; ++k)
        multiply(graph, x(i, k), false, layer.w(k, j), false, y(i, j));
      if (&layer != &layers_.back()) for_elements(graph, "relu", Relu{}, update(y(i, j)));
    });
    return y;
  }

  /// Updates the layer, and returns the loss's gradient before it.
  Matrix backward(Graph& graph, const Matrix& x, const Layer& layer, const Matrix& delta,
                  Adam adam) {
    Matrix before = temporary(graph);
    for_tiles([&](Index i, Index j) {
      if (&layer == &layers_.front()) return;
      for (Index k = 0; k < tiles; ++k)
        multiply(graph, delta(i, k), false, layer.w(j, k), true, before(i, j));
      for_elements(graph, "mask", BackThroughRelu{}, read(x(i, j)), update(before(i, j)));
    });
    const Matrix gradient = temporary(graph);
    for_tiles([&](Index i, Index j) {
      for (Index k = 0; k < tiles; ++k)
        multiply(graph, x(k, i), true, delta(k, j), false, gradient(i, j));
      for_elements(graph, "adam", adam, read(gradient(i, j)), update(layer.m(i, j)),
                   update(layer.v(i, j)), update(layer.w(i, j)));
    });
    return before;
  }

  outcore::Runtime& runtime_;
  Index width_;
  Matrix input_ = zeros();
  Matrix target_ = zeros();
  std::vector<Layer> layers_;
};

}  // namespace
}  // namespace mlp

int main(int argc, char** argv) try {
  const auto number = [&](int at, int usual) { return at < argc ? std::stoi(argv[at]) : usual; };
  const int width = number(3, 2048);
  if (argc < 2 || width % mlp::tiles != 0) {
    std::fputs("usage: mlp MEMORY [LAYERS EVEN_WIDTH STEPS [DEVICE]]\n", stderr);
    return 2;
  }
  openblas_set_num_threads(1);  // The tasks are the parallelism.
  outcore::Runtime runtime({.memory = outcore::parse_size(argv[1]),
                            .whole_process = true,
                            .device = argc > 5 ? argv[5] : "auto"});
  mlp::Network network(runtime, number(2, 16), width);
  std::printf(R"({"losses": [)");
  for (int step = 1; step <= number(4, 4); ++step)
    std::printf("%s%.17g", step > 1 ? ", " : "", network.train(step));
  std::printf("], \"scratch_bytes\": %ju}\n", std::uintmax_t{runtime.statistics().scratch_bytes});
} catch (const std::exception& failure) {
  std::fprintf(stderr, "mlp: %s\n", failure.what());
  return 1;
}
