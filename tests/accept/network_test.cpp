#include <gmock/gmock.h>

#include "accept/checks/network.hpp"
#include "accept/host_list.hpp"
#include "accept/links/payload.hpp"
#include "cpu/backends.hpp"

namespace rowgemm::accept {
namespace {

using testing::ElementsAre;

TEST(Network, ADamagedBroadcastBlamesNoDeviceButAWrongProductDoes) {
  EXPECT_EQ(incident_in_multiply({Verdict::wrong, "transfer", -1, "", "damaged"}, 5).device, -1);
  EXPECT_EQ(incident_in_multiply({Verdict::wrong, "verify", 1, "n1", "differs"}, 5).device, 5);
}

TEST(Payload, FindsEveryDamagedOrMissingWordInTheHostsMemoryOrADevices) {
  const std::unique_ptr<Backend> device = cpu::make_serial_backend();
  for (Backend* memory : {static_cast<Backend*>(nullptr), device.get()}) {
    Payload payload(memory);
    const auto damaged_words = [&] {
      Incident damage;
      payload.check(Payload::most_messages, damage);
      return damage.entries;
    };
    payload.prepare(Payload::most_messages);
    const View in = payload.in(Payload::most_messages);
    copy(payload.out(Payload::most_messages), in);
    EXPECT_EQ(damaged_words(), 0);
    EXPECT_EQ(damaged_words(), in.rows * in.columns);  // Nothing has arrived since.
    copy(payload.out(Payload::most_messages), in);
    in.data[in.rows * in.row_bytes() - 1] ^= std::byte{0x80};
    EXPECT_EQ(damaged_words(), 1);
  }
}

TEST(HostList, ExpandsAndFoldsAsSlurmDoes) {
  EXPECT_THAT(expand_hosts("gpu[009-010,2], r[1-2]n[1]"),
              ElementsAre("gpu009", "gpu010", "gpu2", "r1n1", "r2n1"));
  EXPECT_EQ(fold_hosts(expand_hosts("gpu[001-064,100],login,n7")), "login,gpu[001-064,100],n7");
  const std::set<std::string> mixed = expand_hosts("n[8-11,08,099-101],7");
  EXPECT_EQ(expand_hosts(fold_hosts(mixed)), mixed);
  for (const char* bad : {"n[1-", "n[3-1]", "n]", "n[]", "n[a]", "n[0-99999999999]"})
    EXPECT_THROW(expand_hosts(bad), Error) << bad;
}

}  // namespace
}  // namespace rowgemm::accept
