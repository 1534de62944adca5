#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace rowgemm {

/// How a run ended. The values are the exit codes, and the highest wins.
enum class Verdict : int {
  pass = 0,
  error = 1,       ///< a fault in rowgemm itself
  invalid = 2,     ///< usage, input, configuration, launch, memory or file system
  incomplete = 3,  ///< stopped by a signal, or a required check could not run
  slow = 10,
  missing = 11,  ///< expected hardware is absent
  failed = 12,   ///< a hang, a device error or uncorrectable memory errors
  wrong = 13,    ///< wrong bits
};

std::string_view name_of(Verdict verdict);
Verdict parse_verdict(std::string_view name);

/// The one exception type. Its message says what was found, what was expected and what to do.
class Error : public std::runtime_error {
 public:
  Error(Verdict verdict, const std::string& message)
      : std::runtime_error(message), verdict_(verdict) {}

  Verdict verdict() const { return verdict_; }

 private:
  Verdict verdict_;
};

/// The exception being handled, as an Error. Call it in a catch block.
Error current_error();

}  // namespace rowgemm
