#pragma once

// What the judge goes by, and what it concludes. Every conclusion is stored as fields. Sentences
// are made from those fields last, and nothing reads a sentence back.

#include <string>

#include "model/error.hpp"

namespace rowgemm {

/// What a check tests, or a quantity belongs to.
namespace part {
constexpr const char* device = "device";    ///< every GPU, and every rank's cores
constexpr const char* gpu = "gpu";          ///< every GPU
constexpr const char* pair = "pair";        ///< the connections between the GPUs of one node
constexpr const char* rank = "rank";        ///< a rank's cores
constexpr const char* node = "node";        ///< a node's connection to the others
constexpr const char* adapter = "adapter";  ///< one port of a network adapter
constexpr const char* machine = "machine";  ///< something that all share, so it blames no node

/// Such a part is one end of a link between nodes, and is measured together with the other end.
inline bool is_link(const std::string& part) {
  return part == node || part == adapter;
}
}  // namespace part

/// What says how hard a check was, beside its duration. A retest must be at least as hard.
namespace load {
constexpr const char* size = "size";    ///< the side of the device's product
constexpr const char* bytes = "bytes";  ///< the memory that it covered
}  // namespace load

/// All that the judge, the sign-off and the views know of a check.
struct CheckFacts {
  std::string name = {};
  std::string part = {};
  std::string description = {};
  bool required = false;  ///< a sign-off needs every node to have passed it, where it applies
  std::string load = {};
  std::string needs = {};  ///< what it cannot run without

  bool tests_devices() const { return part == part::device || part == part::gpu; }

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("part", self.part);
    visit("description", self.description);
    visit("required", self.required);
    visit("load", self.load);
    visit("needs", self.needs);
  }
};

/// Something that a check measures.
struct Quantity {
  std::string key = {};    ///< what a configuration calls it, such as "gpu-fp64-gflops"
  std::string label = {};  ///< what people call it, such as "GPU fp64 rate"
  std::string unit = {};
  bool judged = true;  ///< it is held to floors, baselines and like devices
  bool more_is_better = true;
  std::string check = {};
  std::string part = {};
  bool compared = true;  ///< if not, it varies too much to be held to anything but a floor

  bool worse(double one, double other) const { return more_is_better ? one < other : one > other; }

  static void fields(auto& self, auto&& visit) {
    visit("key", self.key);
    visit("label", self.label);
    visit("unit", self.unit);
    visit("judged", self.judged);
    visit("more_is_better", self.more_is_better);
    visit("check", self.check);
    visit("part", self.part);
    visit("compared", self.compared);
  }
};

/// How one quantity of one device was judged. A reference that does not exist is 0.
struct Rate {
  Index device = 0;
  std::string quantity;
  std::string node_class;
  std::string setting;  ///< what else decides the rate; like devices have the same
  Index windows = 0;    ///< how often it was measured
  double value = 0;     ///< the worst that lasted, which is the figure that is judged
  double time = 0;      ///< when that was
  double typical = 0;   ///< what it adds to the median of like devices, and to a baseline
  Index like_devices = 0;
  double median = 0;
  double floor = 0;
  double baseline = 0;
  double tolerance = 0;
  double limit = 0;  ///< the strictest that the floor, the baseline and the median set
  bool slow = false;
  std::string file;    ///< in a sign-off, the run that it comes from
  Index partner = -1;  ///< the other GPU, if the rate is that of one pair

  static void fields(auto& self, auto&& visit) {
    constexpr const char* units = "those of its quantity";
    visit("device", self.device, "1");
    visit("quantity", self.quantity);
    visit("class", self.node_class);
    visit("setting", self.setting);
    visit("windows", self.windows, "1");
    visit("value", self.value, units);
    visit("time", self.time, "s");
    visit("typical", self.typical, units);
    visit("like_devices", self.like_devices, "1");
    visit("median", self.median, units);
    visit("floor", self.floor, units);
    visit("baseline", self.baseline, units);
    visit("tolerance", self.tolerance, "1");
    visit("limit", self.limit, units);
    visit("slow", self.slow);
    visit("partner", self.partner, "1");
    visit("file", self.file);
  }
};

/// Something that was not tested. accept/judge/sentences.cpp lists the kinds.
struct Gap {
  std::string kind;
  std::string host = {};  ///< empty where it holds for every node
  std::string detail = {};
  std::string check = {};
  std::string quantity = {};

  auto operator<=>(const Gap&) const = default;  // NOLINT(modernize-use-nullptr)

  static void fields(auto& self, auto&& visit) {
    visit("kind", self.kind);
    visit("host", self.host);
    visit("detail", self.detail);
    visit("check", self.check);
    visit("quantity", self.quantity);
  }
};

/// The judge's word on one check of one node. One without a host blames no node.
struct Ruling {
  Verdict verdict = Verdict::pass;
  std::string check;
  std::string detail = {};  ///< what was found
  std::string host = {};
  Index rank = -1;
  std::string device = {};
  std::string quantity = {};  ///< the one that was too slow
  double time = 0;
  std::string replay = {};   ///< a command that tests the device again
  std::string summary = {};  ///< a sentence that says what was found, when and where
  std::string message = {};  ///< the summary, and then the replay
  std::string waiver = {};   ///< why wrong bits were accepted, which makes their ruling a pass
  std::string part = {};     ///< names an adapter or a pair of GPUs, for which `device` will not do

  bool blames() const { return verdict >= Verdict::slow && !host.empty(); }

  static void fields(auto& self, auto&& visit) {
    visit("verdict", self.verdict);
    visit("check", self.check);
    visit("host", self.host);
    visit("rank", self.rank, "1");
    visit("device", self.device);
    visit("quantity", self.quantity);
    visit("time", self.time, "s");
    visit("detail", self.detail);
    visit("replay", self.replay);
    visit("summary", self.summary);
    visit("message", self.message);
    visit("waiver", self.waiver);
    visit("part", self.part);
  }
};

/// Where one check of one node stands after several runs.
struct Standing {
  std::string host;
  std::string check;
  std::string result;  ///< a verdict, or "never tested"
  std::string file;
  std::string time;
  std::string history;  ///< earlier failures, and passes that did not clear them

  static void fields(auto& self, auto&& visit) {
    visit("host", self.host);
    visit("check", self.check);
    visit("result", self.result);
    visit("file", self.file);
    visit("time", self.time);
    visit("history", self.history);
  }
};

/// One thing that a contract requires, and how the host that did worst in it has done.
struct Requirement {
  std::string name;
  std::string required;
  std::string node_class = {};  ///< empty if it holds for every class
  std::string quantity = {};    ///< the key of a floor
  std::string worst = {};
  std::string host = {};
  std::string device = {};
  bool has_margin = false;
  double margin = 0;  ///< the share by which the worst figure is better than the required one
  bool met = false;
  bool waived = false;     ///< it is met only because of a waiver
  std::string unmet = {};  ///< all the hosts that fall short, as Slurm writes them

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("class", self.node_class);
    visit("quantity", self.quantity);
    visit("required", self.required);
    visit("worst", self.worst);
    visit("host", self.host);
    visit("device", self.device);
    visit("has_margin", self.has_margin);
    visit("margin", self.margin, "1");
    visit("met", self.met);
    visit("waived", self.waived);
    visit("unmet", self.unmet);
  }
};

}  // namespace rowgemm
