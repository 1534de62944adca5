#include "cli/commands/operand_files.hpp"

#include <algorithm>
#include <filesystem>

#include "io/output/result_file.hpp"
#include "model/bits/narrowing.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"

namespace rowgemm::cli {
namespace {

/// Above this k an fp32 sum of terms of one sign keeps only half of its digits, or fewer.
/// docs/precisions.md has the measurements.
constexpr Index longest_fp32_sum = Index{1} << 20;

/// Refuses an operand that is a C which failed its verification. Also refuses an output that would
/// replace a file that the operand is only a part of, unless the operand is that result's C.
void check_against_results(const io::Input& input, const std::optional<std::string>& output) {
  const std::string& name = input.info().name;
  const io::OperandPath path = io::split_operand(name);
  const std::optional<Verdict> verdict = io::stored_verdict(path.file);
  const bool whole = path.dataset.empty() || (verdict && path.dataset == "/C");
  if (verdict == Verdict::wrong && whole) {
    throw Error(Verdict::invalid,
                formatted("{} failed its verification, so it is no operand: see rowgemm report {}",
                          name, path.file),
                "input");
  }
  if (!output) return;
  for (const io::FileStamp& file : input.files()) {
    std::error_code absent;
    const auto is = [&](const std::string& other) {
      return std::filesystem::equivalent(file.path(), other, absent);
    };
    if (is(*output) ? whole && is(path.file) : !is(io::results_name(*output))) continue;
    throw Error(
        Verdict::invalid,
        formatted("the output would replace all of {}, which holds an operand: choose another name",
                  file.path()),
        "output");
  }
}

}  // namespace

OperandFiles::OperandFiles(const Options& options) : options_(options) {
  if (options.files.size() != 2) {
    throw Error(Verdict::invalid,
                formatted("{} takes two operands, A and B, not {}: see rowgemm {} --help",
                          options.command, options.files.size(), options.command));
  }
  inputs_[0] = io::open_input(options.files[0], {options.transpose_a, false, options.missing});
  inputs_[1] = io::open_input(options.files[1], {options.transpose_b, true, options.missing});
  for (const auto& input : inputs_) check_against_results(*input, options.output);
  const io::InputInfo& left = a().info();
  const io::InputInfo& right = b().info();
  if (left.columns != right.rows) {
    throw Error(
        Verdict::invalid,
        formatted("A ({}) is {}×{} but B ({}) is {}×{}: A's columns must equal B's rows{}{}",
                  left.name, left.rows, left.columns, right.name, right.rows, right.columns,
                  transposes().empty() ? "" : ". ", joined(transposes(), ". ")),
        "input");
  }
  const bool fp32_serves = left.fits_fp32 && right.fits_fp32 && left.columns <= longest_fp32_sum;
  precision_ = fp32_serves ? Precision::fp32 : Precision::fp64;
  complex_ = left.complex || right.complex;
  if (options.precisions.empty()) return;
  precision_ = precision_of_parts(options.precisions.front());
  if (complex_ && precision_ != stored_as(precision_)) {
    throw Error(Verdict::invalid,
                formatted("{} holds complex numbers, which {} does not multiply: use --precision "
                          "complex-fp64 or complex-fp32",
                          (left.complex ? left : right).name, name_of(precision_)),
                "input");
  }
  complex_ |= names_complex(options.precisions.front());
}

void OperandFiles::require_same_everywhere(const comm::Communicator& world) {
  const std::string complaint =
      "sees other operands than rank 0: put them on a file system that all nodes share";
  require_same(world, formatted("{} {}", shape_text(shape()), name_of(precision_, complex_)),
               complaint);
  for (const auto& input : inputs_) {
    std::string stamp;
    for (const io::FileStamp& file : input->files()) stamp += file.text() + "\n";
    const std::vector<std::string> stamps = world.all_gather(stamp);
    if (std::ranges::count(stamps, stamp) == world.size()) continue;
    // Nodes may have copies of their own. The first rank to see each copy reads all of it.
    const bool reads = std::ranges::find(stamps, stamp) - stamps.begin() == world.rank();
    std::uint64_t checksum = 0;
    world.together([&] {
      const activity::Phase phase("read");
      if (reads) checksum = io::checksum_of(*input, Precision::fp64);
      input->take_counts();
    });
    const std::uint64_t first = world.broadcast(checksum);
    world.together([&] {
      if (reads && checksum != first)
        throw Error(Verdict::invalid,
                    formatted("{}. Its {} has other entries", complaint, input->info().name),
                    "launch");
    });
  }
}

std::vector<std::string> OperandFiles::transposes() const {
  std::vector<std::string> advice;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!inputs_[i]->info().from_r || (i == 0 ? options_.transpose_a : options_.transpose_b))
      continue;
    advice.push_back(
        formatted("{} ({}) was written by R, which stores a matrix transposed unless native = "
                  "TRUE. It is read as stored: give --transpose-{} for the matrix that R shows",
                  i == 0 ? "A" : "B", inputs_[i]->info().name, i == 0 ? "a" : "b"));
  }
  return advice;
}

void OperandFiles::tally(const comm::Communicator& world, const Pass& pass) {
  // A is read again for every part of the columns, and B for every part of the rows.
  const std::array<bool, 2> first_time{pass.column_part == 0, pass.row_part == 0};
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const io::InputCounts own = inputs_[i]->take_counts();
    if (!first_time[i] || tallied_all_) continue;
    counts_[i] += {world.sum(own.not_finite), world.sum(own.lost_range), world.sum(own.lost_digits),
                   world.sum(own.missing),    world.sum(own.nonzero),    world.sum(own.overflowing),
                   world.sum(own.fading)};
    if (counts_[i].missing == 0 || options_.missing) continue;
    const bool partial = !pass.final;
    throw comm::SharedError(
        Verdict::invalid,
        formatted("{} has {}{}: say what to put there with --missing VALUE",
                  inputs_[i]->info().name, partial ? "at least " : "",
                  counted(counts_[i].missing, "missing entry", "missing entries")),
        "input");
  }
  tallied_all_ |= pass.final;
}

std::vector<std::string> OperandFiles::notes() const {
  std::vector<std::string> notes = transposes();
  if (shape().k > longest_fp32_sum) {
    const std::string sum =
        formatted("k is {}, and above {} a sum in fp32 can lose half of its digits or more",
                  shape().k, longest_fp32_sum);
    if (stored_as(precision_) == Precision::fp32) {
      notes.push_back(sum +
                      ", which verification does not count as an error: use --precision fp64");
    } else if (options_.precisions.empty() && a().info().fits_fp32 && b().info().fits_fp32) {
      notes.push_back(sum + ", so the product is in fp64. --precision fp32 overrides that");
    }
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const auto note = [&](Index count, const std::string& what) {
      if (count == 0) return;
      notes.push_back(formatted("{} ({}) has {} {}", i == 0 ? "A" : "B", inputs_[i]->info().name,
                                inputs_[i]->info().complex
                                    ? counted(count, "real or imaginary part")
                                    : counted(count, "entry", "entries"),
                                what));
    };
    const std::string_view precision = name_of(stored_as(precision_));
    const bool fp8 = precision_ == Precision::fp8;
    note(counts_[i].not_finite, fp8 ? "of NaN or infinity, which spread into C as NaN in fp8"
                                    : "of NaN or infinity, which spread into C as IEEE 754 says");
    note(counts_[i].lost_range,
         formatted("beyond the range of {}, read as infinity or zero", precision));
    note(counts_[i].lost_digits, formatted("with more integer digits than {} keeps", precision));
    note(counts_[i].missing, "marked as missing, read as the value of --missing");
    const char* wider = fp8 || precision_ == Precision::fp16 ? "tf32 or bf16" : "fp64";
    note(counts_[i].overflowing, formatted("too large for {}, rounded to {}, which spreads into C: "
                                           "scale it down, or use --precision {}",
                                           name_of(precision_), fp8 ? "NaN" : "infinity", wider));
    if (2 * counts_[i].fading <= counts_[i].nonzero) continue;
    note(counts_[i].fading,
         formatted("below {:.2g}, out of {} that are not zero, and there {} keeps few digits or "
                   "none: scale it "
                   "up, or use --precision {}",
                   least_normal(precision_), counts_[i].nonzero, name_of(precision_), wider));
  }
  return notes;
}

}  // namespace rowgemm::cli
