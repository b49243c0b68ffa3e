#include "serve/server.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <ranges>

#include "core/metrics.hpp"
#include "serve/options.hpp"
#include "sys/capabilities.hpp"
#include "sys/log.hpp"
#include "sys/process.hpp"

namespace fabricscope::serve {
namespace {

constexpr uint64_t kStopId = 0;
constexpr uint64_t kListenerId = 1;  // clients are numbered from here on

constexpr size_t kSpareDescriptors = 4;

constexpr const Metric& kCut = own::metric("fabric_http_connections_cut_total");

// Any descriptor will do that needs no file.
void fill(std::vector<sys::Fd>& spares, size_t wanted) {
  while (spares.size() < wanted) {
    auto spare = sys::Fd::adopt(epoll_create1(EPOLL_CLOEXEC));
    if (!spare) break;
    spares.push_back(*std::move(spare));
  }
}

}  // namespace

std::vector<sys::Fd> Server::reserve_spares() {
  std::vector<sys::Fd> spares;
  fill(spares, kSpareDescriptors);
  return spares;
}

Result<std::unique_ptr<Server>> Server::start(const Settings& settings, Credentials credentials,
                                              Answer answer, Telemetry& telemetry, Clock clock,
                                              std::vector<sys::Fd> spares) {
  sys::Fd listener = TRY(sys::listen_on(settings.get(kListen), SOCK_STREAM));
  const int on = 1;  // connections inherit it
  setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  sys::Fd poller = TRY(sys::Fd::adopt(epoll_create1(EPOLL_CLOEXEC), "epoll"));
  sys::Bell stop = TRY(sys::Bell::open());
  std::unique_ptr<Server> server(new Server(settings, std::move(listener), std::move(poller),
                                            std::move(stop), std::move(answer), telemetry,
                                            std::move(clock)));
  server->spares_ = std::move(spares);
  server->use(std::move(credentials));
  if (!server->watch(EPOLL_CTL_ADD, server->stop_.descriptor(), kStopId, EPOLLIN) ||
      !server->watch(EPOLL_CTL_ADD, server->listener_.get(), kListenerId, EPOLLIN | EPOLLONESHOT)) {
    return system_failure(errno, "epoll");
  }
  for (uint64_t i = 0; i < settings.get(kWorkers); ++i) {
    server->workers_.emplace_back(&Server::work, server.get());
  }
  return server;
}

Server::Server(const Settings& settings, sys::Fd listener, sys::Fd poller, sys::Bell stop,
               Answer answer, Telemetry& telemetry, Clock clock)
    : timeout_(settings.get(kTimeout)),
      // Clients must not be able to take the descriptors that collectors need.
      max_connections_(std::min(settings.get(kMaxConnections), sys::descriptor_limit() / 4)),
      listener_(std::move(listener)),
      poller_(std::move(poller)),
      stop_(std::move(stop)),
      answer_(std::move(answer)),
      telemetry_(telemetry),
      clock_(std::move(clock)),
      last_id_(kListenerId) {
  for (const char* reason :
       {"deadline", "connection_limit", "backlog_limit", "request_size", "tls"}) {
    telemetry_.count(kCut, reason, 0);
  }
}

Server::~Server() {
  stop_.ring();
  workers_.clear();
}

std::string Server::url() const {
  const std::lock_guard lock(mutex_);
  return (credentials_->tls() != nullptr ? "https://" : "http://") + sys::local_endpoint(listener_);
}

void Server::use(Credentials credentials) {
  const std::lock_guard lock(mutex_);
  credentials_ = std::make_shared<const Credentials>(std::move(credentials));
}

void Server::cut_overdue() {
  const Instant now = clock_.now();
  const std::lock_guard lock(mutex_);
  for (auto& [id, client] : clients_) {
    if (client.deadline <= now) cut(client, "deadline");
  }
  replace_spares();
}

void Server::work() {
  pthread_setname_np(pthread_self(), "http");
  if (const auto dropped = sys::drop_thread_capabilities(); !dropped) {
    sys::log(sys::Severity::warning, dropped.error().within("http").message);
  }
  while (true) {
    epoll_event event{};
    if (epoll_wait(poller_.get(), &event, 1, -1) != 1) continue;
    if (event.data.u64 == kStopId) return;
    if (event.data.u64 == kListenerId) {
      accept_one();
    } else {
      advance(event.data.u64);
    }
  }
}

void Server::accept_one() {
  const auto take = [this] {
    return sys::Fd::adopt(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  };
  auto socket = take();
  const std::lock_guard lock(mutex_);
  const bool is_short = !socket && socket.error().cause == Cause::limit;
  if (is_short) {
    if (spares_.empty()) {
      if (!clients_.empty()) cut(clients_.begin()->second, "connection_limit");
      accepting_ = false;  // trying again at once would spin; replace_spares() resumes
      return;
    }
    // At once, before a collector takes the number. The lowest is under any limit that was lowered.
    spares_.erase(std::ranges::min_element(spares_, {}, &sys::Fd::get));
    socket = take();
  }
  watch(EPOLL_CTL_MOD, listener_.get(), kListenerId, EPOLLIN | EPOLLONESHOT);
  if (!socket) return;

  const int descriptor = socket->get();
  const uint64_t id = ++last_id_;
  clients_.emplace(
      id, Client{{std::move(*socket), credentials_}, clock_.now() + timeout_, 0, is_short});
  keep_within_limits();
  if (!watch(EPOLL_CTL_ADD, descriptor, id, EPOLLIN | EPOLLONESHOT)) dismiss(id);
}

void Server::advance(uint64_t id) {
  using enum Connection::Next;
  std::unique_lock lock(mutex_);
  Client& client = clients_.at(id);
  Connection::Next next = close;
  if (!client.is_cut) {
    lock.unlock();
    next = client.connection.advance(answer_);
    lock.lock();
  }

  if (next == too_large) telemetry_.count(kCut, "request_size");
  if (next == tls_failed) telemetry_.count(kCut, "tls");
  if (next == read || next == write) {
    client.backlog = client.connection.backlog();
    if (client.backlog > 0) keep_within_limits();
    const uint32_t events = (next == read ? EPOLLIN : EPOLLOUT) | EPOLLONESHOT;
    if (watch(EPOLL_CTL_MOD, client.connection.descriptor(), id, events)) return;
  }
  // A helper program that is just starting holds a copy, which would keep the event alive.
  watch(EPOLL_CTL_DEL, client.connection.descriptor(), id, 0);
  dismiss(id);
}

// A spare's number is never free on its way back, for a collector would take it and keep it.
void Server::dismiss(uint64_t id) {
  auto gone = clients_.extract(id);
  sys::Fd socket = std::move(gone.mapped().connection).release();
  if (gone.mapped().has_spare && dup3(poller_.get(), socket.get(), O_CLOEXEC) >= 0) {
    spares_.push_back(std::move(socket));
  }
  socket = {};
  replace_spares();
}

void Server::replace_spares() {
  if (spares_.size() < kSpareDescriptors) {
    const auto lent = std::ranges::count(clients_ | std::views::values, true, &Client::has_spare);
    fill(spares_, kSpareDescriptors - lent);
  }
  if (!std::exchange(accepting_, true)) {
    watch(EPOLL_CTL_MOD, listener_.get(), kListenerId, EPOLLIN | EPOLLONESHOT);
  }
}

// The shutdown wakes a worker, which closes the connection. The reset frees the kernel's buffers.
void Server::cut(Client& client, std::string_view reason) {
  if (std::exchange(client.is_cut, true)) return;
  const linger reset{1, 0};
  setsockopt(client.connection.descriptor(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  shutdown(client.connection.descriptor(), SHUT_RDWR);
  telemetry_.count(kCut, reason);
}

// The oldest go first: an honest scrape is over in milliseconds, so it is never among them.
void Server::keep_within_limits() {
  size_t connections = 0;
  size_t backlog = 0;
  for (auto& [id, client] : clients_ | std::views::reverse) {
    if (client.is_cut) continue;
    // The newest response stays whatever its size, so that a large page can be served at all.
    const bool is_newest = backlog == 0;
    backlog += client.backlog;
    if (++connections > max_connections_) {
      cut(client, "connection_limit");
    } else if (client.backlog > 0 && !is_newest && backlog > kMaxBacklogBytes) {
      cut(client, "backlog_limit");
    }
  }
}

bool Server::watch(int operation, int descriptor, uint64_t id, uint32_t events) const {
  epoll_event event{events, {.u64 = id}};
  return epoll_ctl(poller_.get(), operation, descriptor, &event) == 0;
}

}  // namespace fabricscope::serve
