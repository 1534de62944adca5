// All but a few of libfabric's functions are inline, and call through the objects that those few
// return.

#include "accept/links/libfabric.hpp"

#include <netinet/in.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <vector>

#include "comm/request.hpp"
#include "model/text.hpp"
#include "platform/clock.hpp"
#include "platform/shared_library.hpp"

namespace rowgemm::accept {
namespace {

/// It stays loaded, because its providers leave threads and handlers behind.
const SharedLibrary& libfabric() {
  static const auto* const loaded = [] {
    // Without these, the PSM libraries that it brings along take over the process's signals.
    for (const char* name : {"IPATH_NO_BACKTRACE", "HFI_NO_BACKTRACE"}) setenv(name, "1", 0);
    return new std::optional(SharedLibrary::open({"libfabric.so.1"}));
  }();
  if (!*loaded) throw Error(Verdict::invalid, "libfabric.so.1 cannot be loaded");
  return **loaded;
}

void require_ok(Index status, const char* call, Verdict verdict = Verdict::invalid) {
  if (status >= 0) return;
  const auto text_of = libfabric().get<decltype(fi_strerror)>("fi_strerror");
  throw Error(verdict, formatted("{} failed: {}", call, text_of(static_cast<int>(-status))));
}

using Info = std::shared_ptr<fi_info>;

Info owned(fi_info* info) {
  return {info, libfabric().get<decltype(fi_freeinfo)>("fi_freeinfo")};
}

/// Lists the ways to send reliable messages in order, with the best first.
Info all_offers(std::uint64_t capabilities) {
  const Info hints = owned(libfabric().get<decltype(fi_dupinfo)>("fi_dupinfo")(nullptr));
  hints->caps = FI_MSG | capabilities;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->ep_attr->max_msg_size = Payload::message_bytes;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_HMEM | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  const std::uint32_t version =
      std::min<std::uint32_t>(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
                              libfabric().get<decltype(fi_version)>("fi_version")());
  fi_info* found = nullptr;
  const int status = libfabric().get<decltype(fi_getinfo)>("fi_getinfo")(version, nullptr, nullptr,
                                                                         0, hints.get(), &found);
  // A provider that cannot take GPU memory may say so in other ways.
  if (status != -FI_ENODATA && capabilities == 0) require_ok(status, "fi_getinfo");
  return owned(found);
}

bool has_ip_address(const fi_info& offer) {
  return offer.src_addr != nullptr &&
         (offer.addr_format == FI_SOCKADDR_IN || offer.addr_format == FI_SOCKADDR_IN6);
}

/// A provider names its domain after the port, and some add a suffix such as "-rdm". A link-local
/// address means nothing on another node.
bool drives(const fi_info& offer, const platform::Port& port) {
  const std::string domain = offer.domain_attr->name;
  const bool link_local =
      has_ip_address(offer) && offer.addr_format == FI_SOCKADDR_IN6 &&
      IN6_IS_ADDR_LINKLOCAL(&static_cast<const sockaddr_in6*>(offer.src_addr)->sin6_addr);
  return (domain == port.name || domain == port.name + "-rdm") && !link_local;
}

/// PSM3 and UCX offer to drive other makers' ports too, and may stand ahead of verbs and TCP in the
/// list. PSM3 may then fail to open them (ofiwg/libfabric#6710), so these two come last here.
fi_info* offer_for(const platform::Port& port, bool gpu_memory) {
  static std::array<std::optional<Info>, 2> lists;
  std::optional<Info>& offers = lists.at(gpu_memory ? 1 : 0);
  if (!offers) offers = all_offers(gpu_memory ? FI_HMEM : 0);
  fi_info* last_resort = nullptr;
  for (fi_info* offer = offers->get(); offer != nullptr; offer = offer->next) {
    if (!drives(*offer, port)) continue;
    const std::string_view provider = offer->fabric_attr->prov_name;
    if (provider != "psm3" && provider != "ucx") return offer;
    if (last_resort == nullptr) last_resort = offer;
  }
  return last_resort;
}

struct CloseObject {
  void operator()(auto* object) const { fi_close(&object->fid); }
};

template <class Object>
using Opened = std::unique_ptr<Object, CloseObject>;

template <class Object>
Opened<Object> opened(const char* call, const auto& open) {
  Object* object = nullptr;
  require_ok(open(&object), call);
  return Opened<Object>(object);
}

class OpenEndpoint final : public Endpoint {
 public:
  OpenEndpoint(fi_info* offer, const Payload& payload, Index gpu)
      : on_gpu_(payload.device_memory()) {
    fabric_ = opened<fid_fabric>("fi_fabric", [&](auto* made) {
      return libfabric().get<decltype(fi_fabric)>("fi_fabric")(offer->fabric_attr, made, nullptr);
    });
    domain_ = opened<fid_domain>(
        "fi_domain", [&](auto* made) { return fi_domain(fabric_.get(), offer, made, nullptr); });
    fi_av_attr table{};
    addresses_ = opened<fid_av>(
        "fi_av_open", [&](auto* made) { return fi_av_open(domain_.get(), &table, made, nullptr); });
    fi_cq_attr queue{};
    queue.format = FI_CQ_FORMAT_CONTEXT;
    completions_ = opened<fid_cq>(
        "fi_cq_open", [&](auto* made) { return fi_cq_open(domain_.get(), &queue, made, nullptr); });
    host_region_ = registered(payload.host_memory(), FI_HMEM_SYSTEM, 0);
    if (!on_gpu_.empty()) gpu_region_ = registered(on_gpu_, FI_HMEM_CUDA, gpu);
    endpoint_ = opened<fid_ep>("fi_endpoint", [&](auto* made) {
      return fi_endpoint(domain_.get(), offer, made, nullptr);
    });
    require_ok(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "fi_ep_bind");
    require_ok(fi_ep_bind(endpoint_.get(), &completions_->fid, FI_TRANSMIT | FI_RECV),
               "fi_ep_bind");
    require_ok(fi_enable(endpoint_.get()), "fi_enable");
    std::size_t length = name_.size();
    require_ok(fi_getname(&endpoint_->fid, name_.data(), &length), "fi_getname");
  }

  std::string name() const override { return name_; }

  void address(const std::string& partners_name) override {
    if (fi_av_insert(addresses_.get(), partners_name.data(), 1, &partner_, 0, nullptr) != 1)
      throw Error(Verdict::failed, "libfabric cannot resolve the partner's address");
  }

  void exchange(ConstView out, View in, double patience_seconds) override {
    Index posted = 0;
    // Each wait is for one message, so on a fast network none lasts long enough to sleep.
    for (Index finished = 0; finished < in.rows + out.rows; ++finished) {
      const double deadline = now() + patience_seconds;
      comm::poll_until([&] {
        const bool late = now() > deadline;
        while (posted < in.rows + out.rows && post(out, in, posted)) ++posted;
        if (take_completion()) return true;
        if (!late) return false;
        throw Error(Verdict::failed,
                    formatted("no message got through for {}", seconds_text(patience_seconds)));
      });
    }
  }

 private:
  Opened<fid_mr> registered(View memory, fi_hmem_iface kind, Index gpu) const {
    const iovec extent{memory.data, static_cast<std::size_t>(memory.rows * memory.row_bytes())};
    fi_mr_attr region{};
    region.mr_iov = &extent;
    region.iov_count = 1;
    region.access = FI_SEND | FI_RECV;
    region.requested_key = kind;  // The two regions need different keys.
    region.iface = kind;
    region.device.cuda = static_cast<int>(gpu);  // NOLINT(*-union-access)
    return opened<fid_mr>("fi_mr_regattr", [&](auto* made) {
      return fi_mr_regattr(domain_.get(), &region, 0, made);
    });
  }

  void* region_of(ConstView messages) const {
    const std::less<const std::byte*> before;
    const bool on_gpu = !before(messages.data, on_gpu_.data) &&
                        before(messages.data, on_gpu_.data + on_gpu_.rows * on_gpu_.row_bytes());
    return fi_mr_desc((on_gpu ? gpu_region_ : host_region_).get());
  }

  /// The receives come first. Returns false if the provider has no room for it yet.
  bool post(ConstView out, View in, Index number) {
    void* context = &contexts_.at(number);
    const Index status = number < in.rows
                             ? fi_recv(endpoint_.get(), in.row<double>(number), in.row_bytes(),
                                       region_of(in), FI_ADDR_UNSPEC, context)
                             : fi_send(endpoint_.get(), out.row<double>(number - in.rows),
                                       out.row_bytes(), region_of(out), partner_, context);
    if (status == -FI_EAGAIN) return false;
    require_ok(status, number < in.rows ? "fi_recv" : "fi_send", Verdict::failed);
    return true;
  }

  bool take_completion() {
    fi_cq_entry completion{};
    Index status = fi_cq_read(completions_.get(), &completion, 1);
    if (status == -FI_EAGAIN) return false;
    fi_cq_err_entry failure{};
    if (status == -FI_EAVAIL && fi_cq_readerr(completions_.get(), &failure, 0) > 0)
      status = -failure.err;
    require_ok(status, "a transfer", Verdict::failed);
    return status > 0;
  }

  View on_gpu_;
  std::string name_ = std::string(name_bytes, 0);
  fi_addr_t partner_ = FI_ADDR_UNSPEC;
  std::array<fi_context2, Payload::most_messages + 1> contexts_{};
  // These are closed from the last to the first.
  Opened<fid_fabric> fabric_;
  Opened<fid_domain> domain_;
  Opened<fid_av> addresses_;
  Opened<fid_cq> completions_;
  Opened<fid_mr> host_region_;
  Opened<fid_mr> gpu_region_;
  Opened<fid_ep> endpoint_;
};

}  // namespace

Route route_of(const platform::Port& port) {
  const fi_info* offer = offer_for(port, false);
  if (offer == nullptr) {
    throw Error(Verdict::invalid,
                "libfabric has no provider for it, as where a port has no IP address");
  }
  Route route{offer->fabric_attr->prov_name, offer->fabric_attr->name, ""};
  if (has_ip_address(*offer))
    route.address.assign(static_cast<const char*>(offer->src_addr), offer->src_addrlen);
  // The partner may use host memory, and must speak the same protocol.
  const fi_info* direct = port.rdma ? offer_for(port, true) : nullptr;
  route.takes_gpu_memory = direct != nullptr && route.provider == direct->fabric_attr->prov_name;
  return route;
}

std::unique_ptr<Endpoint> Endpoint::open(const platform::Port& port, const Payload& payload,
                                         Index gpu) {
  return std::make_unique<OpenEndpoint>(offer_for(port, !payload.device_memory().empty()), payload,
                                        gpu);
}

}  // namespace rowgemm::accept
