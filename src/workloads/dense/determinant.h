#pragma once

#include <complex>

#include "workloads/dense/triangles.h"

namespace outcore::dense {

/// The determinant as a logarithm and a sign, since it overflows for almost any large matrix.
struct Determinant {
  double log_abs;
  std::complex<double> sign;
};

/// These add the tasks that set `result`, for a matrix that is not empty.
template <class T>
void find_determinant(Graph& graph, const Cholesky<T>& factors, Block<Determinant> result);
template <class T>
void find_determinant(Graph& graph, const Lu<T>& factors, Block<Determinant> result);
/// Their method is Cholesky or LDLᵀ.
template <class T>
void find_determinant(Graph& graph, const Triangles<T>& factors, Block<Determinant> result);

}  // namespace outcore::dense
