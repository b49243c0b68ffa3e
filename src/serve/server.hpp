// A fixed number of workers on one epoll set. A worker holds a connection only while bytes can
// move, so clients that idle, dribble or never read cost a descriptor each and no thread.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/telemetry.hpp"
#include "fabricscope/clock.hpp"
#include "fabricscope/settings.hpp"
#include "serve/connection.hpp"
#include "sys/events.hpp"

namespace fabricscope::serve {

class Server {
 public:
  // What all slow readers together may make the daemon hold.
  static constexpr size_t kMaxBacklogBytes = 32 << 20;

  // Taken before the collectors start, these have the lowest numbers, which a limit that is lowered
  // later still allows.
  static std::vector<sys::Fd> reserve_spares();

  static Result<std::unique_ptr<Server>> start(const Settings& settings, Credentials credentials,
                                               Answer answer, Telemetry& telemetry, Clock clock,
                                               std::vector<sys::Fd> spares = reserve_spares());
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();  // frees the port

  std::string url() const;
  // For connections from now on.
  void use(Credentials credentials);
  // Ends the connections that are past their deadline. Call it every second or so.
  void cut_overdue();

 private:
  // Only the worker that epoll woke for it touches `connection`; the rest is under the mutex.
  struct Client {
    Connection connection;
    Instant deadline;
    size_t backlog = 0;
    bool has_spare = false;
    bool is_cut = false;
  };

  Server(const Settings& settings, sys::Fd listener, sys::Fd poller, sys::Bell stop, Answer answer,
         Telemetry& telemetry, Clock clock);

  void work();
  void accept_one();
  void advance(uint64_t id);
  void dismiss(uint64_t id);
  void replace_spares();
  void cut(Client& client, std::string_view reason);
  void keep_within_limits();
  bool watch(int operation, int descriptor, uint64_t id, uint32_t events) const;

  const Duration timeout_;
  const size_t max_connections_;
  const sys::Fd listener_;
  const sys::Fd poller_;
  const sys::Bell stop_;
  const Answer answer_;
  Telemetry& telemetry_;
  const Clock clock_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Credentials> credentials_;
  std::map<uint64_t, Client> clients_;  // oldest first
  uint64_t last_id_;
  // Lent to connections when the process can open no more, so that a scrape can say so.
  std::vector<sys::Fd> spares_;
  bool accepting_ = true;

  std::vector<std::jthread> workers_;
};

}  // namespace fabricscope::serve
