#include "accept/links/rounds.hpp"

#include <optional>

#include "comm/copies.hpp"

namespace rowgemm::accept {

void hold_rounds(Session& session, const std::vector<Index>& ends, Index own, Index most_shifted,
                 double seconds, const Meet& meet) {
  const comm::Communicator& world = session.world;
  session.gather();
  std::optional<Schedule> schedule;
  if (world.is_root()) schedule.emplace(*session.results.acceptance, ends, most_shifted);
  const double each = world.broadcast(schedule ? seconds * schedule->share() : 0);
  for (std::vector<Measurement> measured;; measured = session.gather().measurements) {
    const Round round = world.broadcast(schedule ? schedule->next(measured) : Round());
    if (round.empty()) return;
    meet(own < std::ssize(round) ? round[own] : -1, each);
    world.together(comm::throw_if_damaged);
  }
}

}  // namespace rowgemm::accept
