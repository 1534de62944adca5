#include "cpu/backends.hpp"
#include "cpu/blocked_multiply.hpp"

namespace rowgemm::cpu {
namespace {

class OpenMp final : public HostBackend {
 public:
  OpenMp(const InstructionSet& kernels, int threads)
      : name_(kernels.name), multiply_(kernels, threads, host_cache_budget(threads == 1)) {}

  Traits traits(Precision /*precision*/) const override {
    return {name_, true, multiply_.workspace_bytes()};
  }

  void compute(ConstView a, ConstView b, View c, bool accumulate, const Poll& poll) override {
    multiply_(a, b, c, accumulate, poll);
  }

  void conclude(ConstView a, ConstView b, View chains, bool accumulate, const Update& update,
                const Poll& poll) override {
    multiply_(a, b, chains, accumulate, poll, &update);
  }

 private:
  std::string name_;
  BlockedMultiply multiply_;
};

}  // namespace

std::unique_ptr<Backend> make_openmp_backend(const InstructionSet& kernels, int threads) {
  return std::make_unique<OpenMp>(kernels, threads);
}

}  // namespace rowgemm::cpu
