#pragma once

// Data on which emulation could lose accuracy, and a double-double measure of it.

#include <functional>
#include <random>
#include <string>

#include "support/products.hpp"

namespace rowgemm::test {

struct Operands {
  HostMatrix a;
  HostMatrix b;
};

struct DataKind {
  std::string name;
  bool must_emulate;
  std::function<Operands(Shape)> make;
};

inline HostMatrix matrix_of(Index rows, Index columns,
                            const std::function<double(Index, Index)>& entry) {
  HostMatrix matrix(rows, columns, Precision::fp64_emulated);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) matrix.view().row<double>(i)[j] = entry(i, j);
  }
  return matrix;
}

inline HostMatrix scaled(ConstView matrix, int exponent) {
  return matrix_of(matrix.rows, matrix.columns, [&](Index i, Index j) {
    return std::ldexp(matrix.row<double>(i)[j], exponent);
  });
}

/// Entries are `draw`n, then weighed by `weigh(is_a, line, step)`, with both from 0 to 1.
inline DataKind drawn(const std::string& name, bool must_emulate,
                      const std::function<double(std::mt19937_64&)>& draw,
                      const std::function<double(bool, double, double)>& weigh = {}) {
  return {name, must_emulate, [=](Shape shape) {
            std::mt19937_64 random(5);
            const auto entry = [&](bool is_a, Index line, Index p) {
              const double along =
                  static_cast<double>(line) / static_cast<double>(is_a ? shape.m : shape.n);
              const double step = static_cast<double>(p) / static_cast<double>(shape.k);
              return draw(random) * (weigh ? weigh(is_a, along, step) : 1);
            };
            return Operands{
                matrix_of(shape.m, shape.k, [&](Index i, Index p) { return entry(true, i, p); }),
                matrix_of(shape.k, shape.n, [&](Index p, Index j) { return entry(false, j, p); })};
          }};
}

inline double uniform(std::mt19937_64& random) {
  return static_cast<double>(static_cast<std::int64_t>(random())) * 0x1p-63;
}

inline double normal(std::mt19937_64& random) {
  return std::normal_distribution<double>()(random);
}

/// Each term all but cancels an earlier one: the one before it, or the one half of k before it.
inline DataKind cancelling(const std::string& name, bool adjacent) {
  return {name, false, [=](Shape shape) {
            Operands all = drawn("", false, uniform).make(shape);
            const View a = all.a.view();
            const View b = all.b.view();
            for (Index pair = 0; pair < shape.k / 2; ++pair) {
              const Index p = adjacent ? 2 * pair : pair;
              const Index q = p + (adjacent ? 1 : shape.k / 2);
              for (Index i = 0; i < shape.m; ++i) {
                a.row<double>(i)[q] = a.row<double>(i)[p] * (1 + 1e-10 * a.row<double>(i)[q]);
              }
              for (Index j = 0; j < shape.n; ++j) {
                b.row<double>(q)[j] = -b.row<double>(p)[j] * (1 + 1e-10 * b.row<double>(q)[j]);
              }
            }
            return all;
          }};
}

/// A takes few values, whose roundings could all err alike, and B is positive.
inline DataKind repeating(const std::string& name, const std::function<double(double)>& value) {
  return {name, true, [=](Shape shape) {
            const Operands all = drawn("", false, uniform).make(shape);
            return Operands{
                matrix_of(shape.m, shape.k,
                          [&](Index i, Index p) { return value(all.a.view().row<double>(i)[p]); }),
                matrix_of(shape.k, shape.n, [&](Index p, Index j) {
                  return std::abs(all.b.view().row<double>(p)[j]);
                })};
          }};
}

inline std::vector<DataKind> hard_data() {
  const auto grade = [](double place) { return std::pow(10.0, 30 * place - 15); };
  std::vector<DataKind> kinds{
      drawn("uniform", true, uniform),
      drawn("normal", true, normal),
      drawn("positive", true, [](auto& random) { return std::abs(uniform(random)); }),
      drawn("half zeros", true, [](auto& random) { return std::max(0.0, normal(random)); }),
      drawn("graded rows of A and columns of B", true, normal,
            [=](bool, double line, double) { return grade(line); }),
      drawn("graded columns of A", true, normal,
            [=](bool is_a, double, double step) { return is_a ? grade(step) : 1; }),
      drawn("graded columns of A, against rows of B", true, normal,
            [=](bool is_a, double, double step) { return grade(is_a ? step : 1 - step); }),
      drawn("graded rows and columns of both", true, normal,
            [=](bool, double line, double step) { return grade(line) * std::sqrt(grade(step)); }),
      drawn("triangular", false, normal,
            [](bool, double line, double step) { return step <= line ? 1 : 0; }),
      repeating("constant times positive", [](double) { return 1.0 / 3; }),
      repeating("two values of mean zero, times positive",
                [](double x) { return x > 0.4 ? 0.7 : -0.3; }),
      cancelling("cancelling halves", false),
      cancelling("cancelling neighbours", true)};
  for (const double spread : {0.5, 1.0, 2.0, 3.0, 4.0, 8.0, 16.0}) {
    kinds.push_back(drawn(formatted("log-normal, spread {}", spread), false, [=](auto& random) {
      const double sign = uniform(random);
      return std::copysign(std::exp(spread * normal(random)), sign);
    }));
  }
  return kinds;
}

/// Of the errors of a product's entries, each relative to its entry of |A|·|B|.
struct Errors {
  double largest = 0;
  double typical = 0;  ///< the root mean square
};

/// A product in double-double.
class Reference {
 public:
  Reference(ConstView a, ConstView b)
      : columns_(b.columns),
        high_(a.rows * b.columns),
        low_(high_),
        weight_(high_),
        native_(high_) {
#pragma omp parallel for schedule(dynamic)
    for (Index i = 0; i < a.rows; ++i) {
      for (Index p = 0; p < a.columns; ++p) {
        if (a.row<double>(i)[p] != 0) add_row(i * columns_, a.row<double>(i)[p], b.row<double>(p));
      }
    }
  }

  Errors errors_of(ConstView c) const {
    return errors([&](Index entry) { return c.row<double>(entry / columns_)[entry % columns_]; });
  }
  /// Those of the FMA chain.
  Errors native_errors() const {
    return errors([&](Index entry) { return native_[entry]; });
  }

 private:
  void add_row(Index first, double left, const double* right) {
    for (Index j = 0; j < columns_; ++j) {
      const double product = left * right[j];
      double& high = high_[first + j];
      const double sum = high + product;
      const double taken = sum - high;
      low_[first + j] +=
          (high - (sum - taken)) + (product - taken) + std::fma(left, right[j], -product);
      high = sum;
      weight_[first + j] += std::abs(product);
      native_[first + j] = std::fma(left, right[j], native_[first + j]);
    }
  }

  Errors errors(const std::function<double(Index)>& found) const {
    Errors all;
    for (Index entry = 0; entry < std::ssize(high_); ++entry) {
      const double error = std::abs(found(entry) - high_[entry] - low_[entry]);
      const double relative = error == 0 ? 0 : error / weight_[entry];
      all.largest = std::isnan(relative) ? INFINITY : std::max(all.largest, relative);
      all.typical += relative * relative;
    }
    all.typical = std::sqrt(all.typical / static_cast<double>(high_.size()));
    return all;
  }

  Index columns_;
  std::vector<double> high_;
  std::vector<double> low_;
  std::vector<double> weight_;
  std::vector<double> native_;
};

}  // namespace rowgemm::test
