// Holds the model of the tensor cores to every dot product in the file that ROWGEMM_RECORDINGS
// names. The file has /GPU/format/{a,b,c,d} in fp32, where the hardware gave d for c + a·b.

#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>

#include "emulation/tensor_cores.hpp"
#include "io/hdf5.hpp"
#include "model/bits/checksum.hpp"
#include "model/text.hpp"

namespace rowgemm {
namespace {

namespace hdf5 = io::hdf5;

TensorArithmetic arithmetic_of(const std::string& gpu, const std::string& format) {
  const std::map<std::string, std::string> families{
      {"V100", "Volta"},  {"A100", "Ampere"}, {"A2", "Ampere"},
      {"A30", "Ampere"},  {"Ada", "Ada"},     {"L40S", "Ada"},
      {"H100", "Hopper"}, {"H200", "Hopper"}, {"B200", "Blackwell"}};
  const bool fp8 = format == "e4m3" || format == "e5m2";
  for (const emulation::Architecture& each : emulation::architectures()) {
    if (!families.contains(gpu) || each.name != families.at(gpu)) continue;
    std::optional<TensorArithmetic> found =
        each.arithmetic(fp8 ? Precision::fp8 : parse_precision(format));
    if (!found) break;
    found->interval = 0;  // These are the instruction's own sums.
    if (format == "e5m2") found->least_operand_exponent = -14;
    return *found;
  }
  throw std::runtime_error(formatted("there is no model of the {} in {}", gpu, format));
}

std::vector<float> values_of(hid_t file, const std::string& path) {
  const hdf5::Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT), path);
  const hdf5::Handle space(H5Dget_space(dataset), path);
  std::vector<float> values(hdf5::check(H5Sget_simple_extent_npoints(space), path));
  hdf5::check(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()),
              path);
  return values;
}

/// Returns whether the model gives all cases of one GPU and format.
bool reproduces(hid_t file, const std::string& group) {
  const std::size_t slash = group.find('/');
  const TensorArithmetic arithmetic =
      arithmetic_of(group.substr(0, slash), group.substr(slash + 1));
  const std::vector<float> a = values_of(file, group + "/a");
  const std::vector<float> b = values_of(file, group + "/b");
  const std::vector<float> d = values_of(file, group + "/d");
  std::vector<float> sums = values_of(file, group + "/c");
  if (d.empty() || sums.size() != d.size() || a.size() != b.size() || a.size() % d.size() != 0)
    throw std::runtime_error(formatted("the shapes in {} do not fit", group));
  const Index depth = std::ssize(a) / std::ssize(d);
  Index wrong = 0;
  for (Index i = 0; i < std::ssize(d); ++i) {
    emulation::add_terms(arithmetic, a.data() + i * depth, b.data() + i * depth, 1, depth, 1,
                         &sums[i]);
    if (canonical_bits(sums[i]) == canonical_bits(d[i]) || wrong++ > 0) continue;
    std::puts(formatted("{}: case {} was {:a}, but the model gives {:a}", group, i, d[i], sums[i])
                  .c_str());
  }
  std::puts(formatted("{}: {} of {} cases", group, std::ssize(d) - wrong, d.size()).c_str());
  return wrong == 0;
}

bool reproduces_all(const std::string& path) {
  const hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::file_access()), path);
  std::vector<bool> results;
  for (const std::string& link : hdf5::links_below(file, path)) {
    if (std::ranges::count(link, '/') == 1) results.push_back(reproduces(file, link));
  }
  if (results.empty()) throw std::runtime_error(formatted("{} has no recordings", path));
  return std::ranges::count(results, false) == 0;
}

}  // namespace
}  // namespace rowgemm

int main() {
  constexpr int skipped = 77;
  const char* path = std::getenv("ROWGEMM_RECORDINGS");
  if (path == nullptr || *path == '\0') return skipped;
  try {
    return rowgemm::reproduces_all(path) ? 0 : 1;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
