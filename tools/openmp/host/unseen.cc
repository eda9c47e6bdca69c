#include "host/unseen.h"

#include "host/session.h"

namespace debrief::openmp {

void note_unseen(Unseen what) {
  static constinit std::array<std::atomic<const Session*>, 5> told{};
  hosting::if_memory_allows([what] {
    Session& session = Session::get();
    std::atomic<const Session*>& last_told = told.at(static_cast<std::size_t>(what));
    if (last_told.load(std::memory_order_relaxed) == &session) return;
    last_told = &session;
    switch (what) {
      case Unseen::TARGET:
        return session.host.add_note(
            "OpenMP target regions and their dependences are not recorded; the time of one counts as that of "
            "the code which waited for it");
      case Unseen::TEAMS:
        return session.host.add_note(
            "libgomp runs the teams of a teams construct one after another, so they count as the code that "
            "met it");
      case Unseen::DOACROSS:
        return session.host.add_note(
            "the waits of an OpenMP loop with depend(sink) are not recorded, and count as running");
      case Unseen::OLD_PARALLEL:
        return session.lose_dependencies(
            "parallel regions that were compiled by a GCC before 4.9 are not recorded");
      case Unseen::TASKWAIT_NOWAIT:
        return session.lose_dependencies(
            "the dependences of an OpenMP taskwait with nowait are not recorded");
    }
  });
}

}  // namespace debrief::openmp
