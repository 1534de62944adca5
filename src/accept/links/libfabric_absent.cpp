#include "accept/links/libfabric.hpp"

namespace rowgemm::accept {
namespace {

[[noreturn]] void lack_libfabric() {
  throw Error(Verdict::invalid, "rowgemm was built without libfabric's headers");
}

}  // namespace

Route route_of(const platform::Port& /*port*/) {
  lack_libfabric();
}

std::unique_ptr<Endpoint> Endpoint::open(const platform::Port& /*port*/, const Payload& /*payload*/,
                                         Index /*gpu*/) {
  lack_libfabric();
}

}  // namespace rowgemm::accept
