#pragma once

// fp64-emulated in plain loops, out of the functions that the GPU's kernels call.

#include <numeric>

#include "emulation/basis.hpp"
#include "emulation/guard.hpp"
#include "support/accuracy.hpp"

namespace rowgemm::test {

/// The signed residue of a whole number.
inline int residue_of(double value, const emulation::Basis& basis, int index) {
  const auto split = [&]<int count>(std::integral_constant<int, count>) {
    const std::array<emulation::Words<count>, 4> integers{
        {{}, {}, emulation::to_words<count>(value), {}}};
    return static_cast<std::int8_t>(basis.splitters[index].residues<count>(integers.data()) >> 16);
  };
  return basis.count <= emulation::two_word_moduli ? split(std::integral_constant<int, 2>{})
                                                   : split(std::integral_constant<int, 3>{});
}

/// The integer that equals `sum(index)` modulo each of the moduli.
template <class Sum>
double rebuilt(const emulation::Basis& basis, Sum sum) {
  const auto rebuild = [&](auto rebuilder) {
    for (int index = 0; index < basis.count; ++index) {
      rebuilder.add(basis.units[index], emulation::Reducer(emulation::moduli[index])(sum(index)));
    }
    return rebuilder.integer(basis);
  };
  return basis.count <= emulation::three_limb_moduli ? rebuild(emulation::Rebuilder<3>())
                                                     : rebuild(emulation::Rebuilder<4>());
}

class HostModel {
 public:
  HostModel(ConstView a, ConstView b) : depth_(a.columns) {
    const std::vector<double> balance = balance_of(a, b);
    for (Index i = 0; i < a.rows; ++i) {
      add(rows_, survey_.a, [&](Index p) {
        return std::pair{a.row<double>(i)[p], 1 / balance[p]};
      });
    }
    for (Index j = 0; j < b.columns; ++j) {
      add(columns_, survey_.b, [&](Index p) { return std::pair{b.row<double>(p)[j], balance[p]}; });
    }
    survey_.depth = depth_;
    survey_.measured_overlap = 1;
    for (Index entry = 0; entry < a.rows * b.columns; ++entry) {
      const emulation::Sample sample =
          sample_of(rows_[entry / b.columns], columns_[entry % b.columns]);
      if (sample.norm_a == 0 || sample.norm_b == 0) continue;
      survey_.measured_overlap = std::min(survey_.measured_overlap, sample.overlap);
      if (entry % divide_up(a.rows * b.columns, emulation::samples_per_strip - 1) == 0) {
        samples_.push_back(sample);
      }
    }
    survey_.samples = samples_;
  }
  HostModel(const HostModel&) = delete;
  HostModel& operator=(const HostModel&) = delete;
  ~HostModel() = default;

  const emulation::Survey& survey() const { return survey_; }

  HostMatrix product(int moduli) const {
    const emulation::Basis& basis = emulation::basis_of(moduli);
    const auto scale = [&](const Vector& line) {
      return emulation::scale_for(line.norm, basis.limit);
    };
    const auto planes_of = [&](const std::vector<Vector>& lines, bool of_b) {
      std::vector<int> planes;
      for (const Vector& line : lines) {
        for (Index at = 0; at < moduli * depth_; ++at) {
          const double whole =
              emulation::dithered(line.entries[at % depth_] * scale(line), at % depth_, of_b);
          planes.push_back(residue_of(whole, basis, static_cast<int>(at / depth_)));
        }
      }
      return planes;
    };
    const std::vector<int> a = planes_of(rows_, false);
    const std::vector<int> b = planes_of(columns_, true);
    return matrix_of(std::ssize(rows_), std::ssize(columns_), [&](Index i, Index j) {
      const double integer = rebuilt(basis, [&](int plane) {
        const int* left = &a[(i * moduli + plane) * depth_];
        return std::inner_product(left, left + depth_, &b[(j * moduli + plane) * depth_], 0);
      });
      return integer == 0 ? 0 : integer / scale(rows_[i]) / scale(columns_[j]);
    });
  }

 private:
  struct Vector {
    std::vector<double> entries;
    double norm = 0;
  };

  static std::vector<double> balance_of(ConstView a, ConstView b) {
    std::vector<double> excess;
    for (Index p = 0; p < a.columns; ++p) {
      const auto mean_exponent = [](ConstView line) {
        double sum = 0;
        double count = 0;
        for (Index at = 0; at < line.rows * line.columns; ++at) {
          const double entry = line.row<double>(at / line.columns)[at % line.columns];
          sum += std::isnormal(entry) ? std::logb(entry) : 0;
          count += std::isnormal(entry) ? 1 : 0;
        }
        return std::floor(64 * sum / count);
      };
      excess.push_back(mean_exponent(a.column_block({p, p + 1})) -
                       mean_exponent(b.row_block({p, p + 1})));
    }
    std::vector<double> known = excess;
    std::erase_if(known, [](double each) { return std::isnan(each); });
    const double usual =
        std::floor(std::reduce(known.begin(), known.end()) / static_cast<double>(known.size()));
    for (double& each : excess) {
      each = std::isnan(each) ? 1 : emulation::balancing_factor((each - usual) / 64);
    }
    return excess;
  }

  template <class Entry>
  void add(std::vector<Vector>& lines, emulation::Profile& profile, Entry entry) const {
    Vector& vector = lines.emplace_back();
    emulation::Line line;
    for (Index p = 0; p < depth_; ++p) {
      const auto [value, factor] = entry(p);
      line.add(value, factor);
      vector.entries.push_back(value * factor);
    }
    vector.norm = line.norm();
    profile.add(line, static_cast<double>(depth_));
  }

  emulation::Sample sample_of(const Vector& a, const Vector& b) const {
    const double scale_a = emulation::scale_for(a.norm, 1);
    const double scale_b = emulation::scale_for(b.norm, 1);
    double sum = 0;
    double weight = 0;
    double squares = 0;
    for (Index p = 0; p < depth_; ++p) {
      const double left = a.entries[p] * scale_a;
      const double right = b.entries[p] * scale_b;
      const double error = emulation::step_chain(left, right, sum);
      squares += error * error;
      weight += std::abs(left * right);
    }
    if (!(weight > 0)) return {a.norm, b.norm};
    return {a.norm, b.norm, weight / (a.norm * scale_a * b.norm * scale_b),
            std::sqrt(squares) / weight};
  }

  Index depth_;
  std::vector<Vector> rows_;
  std::vector<Vector> columns_;
  std::vector<emulation::Sample> samples_;
  emulation::Survey survey_;
};

}  // namespace rowgemm::test
