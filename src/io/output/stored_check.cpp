#include "io/output/stored_check.hpp"

#include "io/input/dense/element.hpp"
#include "io/input/input.hpp"
#include "io/output/result_file.hpp"
#include "model/bits/checksum.hpp"
#include "model/text.hpp"

namespace rowgemm::io {
namespace {

/// What is wrong with the matrix, or nothing.
std::string complaint_about(const std::string& operand, const Run& run) {
  try {
    const std::unique_ptr<Input> input = open_input(operand, {});
    const InputInfo& info = input->info();
    if (info.rows != run.m || info.columns != run.n) {
      return formatted("it is {}×{}, and the run's was {}×{}", info.rows, info.columns, run.m,
                       run.n);
    }
    const Precision stored = stored_as(precision_of_parts(run.precision));
    const Element element{.bytes = element_bytes(stored), .complex = names_complex(run.precision)};
    if (info.element != element.name()) {
      return formatted("it holds {}, and the run was in {}", info.element, run.precision);
    }
    const std::string found = checksum_text(checksum_of(*input, stored));
    return found == run.checksum
               ? ""
               : formatted("its checksum is {}, and the run's was {}", found, run.checksum);
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

void check_stored_c(const std::string& name, Results& results) {
  // The results of C.npy may be named either way.
  const std::string stem = name.ends_with(".h5") ? name.substr(0, name.size() - 3) : name;
  const bool beside = holds_only_c(stem) && !has_dataset(results_name(stem), "C");
  const bool present = beside ? std::filesystem::exists(stem) : has_dataset(name, "C");
  if (!present || results.runs.size() != 1) {
    results.add({Verdict::incomplete,
                 "storage",
                 -1,
                 {},
                 beside ? formatted("{} is not there to check", stem)
                        : formatted("{} holds no C to check", name)});
    return;
  }
  const std::string operand = beside ? stem : name + ":/C";
  if (const std::string complaint = complaint_about(operand, results.runs.front());
      !complaint.empty()) {
    results.add({Verdict::wrong,
                 "storage",
                 -1,
                 {},
                 formatted("{} is not what was computed: {}", operand, complaint)});
  } else {
    results.note(formatted("{} was read back, and has its stored checksum", operand));
  }
}

}  // namespace rowgemm::io
