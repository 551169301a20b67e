#pragma once

#include "formats/sparse/edge_layout.h"
#include "formats/sparse/line_format.h"

namespace outcore::sources {

constexpr const char* ids_need_65_bits =
    "there are negative ids and also ids from 2^63 up, which together need 65 bits";

/// The lines of an edge list.
class EdgeLines final : public LineFormat {
 public:
  EdgeLines(std::shared_ptr<File> input, const LineReader& lines, const EdgeLayout& layout,
            EntryValues values)
      : LineFormat(std::move(input), lines, layout.body), layout_(layout), values_(values) {}

  void parse(std::string_view text, Tally& tally, Batch& batch) const override;
  bool admits(const Tally& tally) const override {
    return !tally.has_both(Tally::negative_id, Tally::huge_id);
  }
  void finish(const Tally& tally, SparseFindings& findings) const override;

 private:
  std::optional<Item> read_line(std::string_view line, Tally& tally) const override;
  std::uint64_t read_id(std::string_view line, std::string_view cell, Tally& tally) const;
  double read_value(std::string_view line, std::string_view cell, Tally& tally) const;

  EdgeLayout layout_;
  EntryValues values_;
};

}  // namespace outcore::sources
