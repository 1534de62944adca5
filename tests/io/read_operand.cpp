// Reads an operand as the ranks of a job would, for the tests and tools/bench_readers.py.
//
//   read_operand OPERAND [fp32] [transpose] [column] [missing=VALUE] [boxes=N] [out=FILE]
//
// Prints the header, the counts and the seconds taken as JSON, or the refusal with its exit code.
// `boxes` cuts rows and columns into N parts each, and `out` receives the entries row by row.

#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "io/input/input.hpp"
#include "model/complex.hpp"
#include "model/error.hpp"
#include "platform/clock.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm {
namespace {

using Settings = std::map<std::string, std::string>;

/// Backwards, to show that no box relies on the one before.
void read_in_boxes(io::Input& source, View matrix, Index parts) {
  for (Index index = parts * parts - 1; index >= 0; --index) {
    const Box box{
        part_of({0, matrix.rows}, parts, index / parts),
        part_of({0, matrix.columns}, parts, index % parts, parts_of(source.info().complex))};
    source.read(box, matrix.block(box));
  }
}

void read_operand(const std::string& operand, const Settings& settings) {
  io::InputOptions options{settings.contains("transpose"), settings.contains("column"), {}};
  if (settings.contains("missing")) options.missing = std::stod(settings.at("missing"));

  const double start = now();
  const auto input = io::open_input(operand, options);
  const io::InputInfo& info = input->info();
  const HostMatrix matrix(info.rows, info.columns * parts_of(info.complex),
                          settings.contains("fp32") ? Precision::fp32 : Precision::fp64);
  const View view = matrix.view();
  // An entry that the reader skips must not pass for a zero.
  if (settings.contains("out")) fill(view, -777);
  read_in_boxes(*input, view, settings.contains("boxes") ? std::stol(settings.at("boxes")) : 1);
  const double seconds = now() - start;

  if (settings.contains("out")) {
    std::ofstream out(settings.at("out"), std::ios::binary);
    out.exceptions(std::ios::failbit | std::ios::badbit);
    out.write(reinterpret_cast<const char*>(view.data), view.rows * view.row_bytes()).flush();
  }
  const io::InputCounts counts = input->take_counts();
  const nlohmann::json report{
      {"name", info.name},
      {"format", info.format},
      {"element", info.element},
      {"rows", info.rows},
      {"columns", info.columns},
      {"complex", info.complex},
      {"fits_fp32", info.fits_fp32},
      {"may_hold_missing", info.may_hold_missing},
      {"not_finite", counts.not_finite},
      {"lost_range", counts.lost_range},
      {"lost_digits", counts.lost_digits},
      {"missing", counts.missing},
      {"seconds", seconds},
  };
  // A name need not be UTF-8.
  std::cout << report.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

}  // namespace
}  // namespace rowgemm

int main(int argc, char** argv) {
  try {
    rowgemm::Settings settings;
    for (int index = 2; index < argc; ++index) {
      const std::string word = argv[index];
      const std::size_t equals = word.find('=');
      settings[word.substr(0, equals)] = word.substr(equals + 1);
    }
    rowgemm::read_operand(argc > 1 ? argv[1] : "", settings);
    return 0;
  } catch (...) {
    const rowgemm::Error error = rowgemm::current_error();
    std::cerr << error.what() << '\n';
    return static_cast<int>(error.verdict());
  }
}
