// The server's limits, with real sockets on the loopback. These also run under ThreadSanitizer.
#include "serve/server.hpp"

#include <arpa/inet.h>
#include <catch2/catch.hpp>
#include <poll.h>

#include <future>

#include "fabricscope/text.hpp"
#include "fixture.hpp"
#include "serve/options.hpp"
#include "serve/shared_page.hpp"

namespace fabricscope::test::server_test {
namespace {

constexpr std::string_view kRequest = "GET / HTTP/1.1\r\n\r\n";

class Client {
 public:
  Client(uint16_t port, std::string_view first_words)
      : socket_(*sys::Fd::adopt(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))) {
    const timeval patience{30, 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
      throw std::runtime_error("cannot connect");
    }
    say(first_words);
  }

  void say(std::string_view words) const {
    send(socket_.get(), words.data(), words.size(), MSG_NOSIGNAL);
  }

  void await_first_byte() const {
    pollfd watched{socket_.get(), POLLIN, 0};
    REQUIRE(poll(&watched, 1, 30'000) == 1);
  }

  size_t bytes_until_closed() const {
    std::vector<char> buffer(1 << 16);
    for (size_t total = 0;;) {
      const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (size < 0 && errno == EAGAIN) throw std::runtime_error("the server never closed");
      if (size <= 0) return total;
      total += size;
    }
  }

 private:
  sys::Fd socket_;
};

struct Site {
  explicit Site(size_t page_bytes, std::string_view max_connections = "256")
      : page(page_bytes, 'x') {
    Settings settings;
    REQUIRE(settings.set(serve::kListen, "127.0.0.1:0"));
    REQUIRE(settings.set(serve::kMaxConnections, max_connections));
    const auto answer = [this](auto, const auto&, const serve::Write& write) { write(page); };
    server = *serve::Server::start(settings, {}, answer, telemetry, time.clock());
    port = static_cast<uint16_t>(*parse_count(server->url().substr(server->url().rfind(':') + 1)));
  }

  size_t scrape() const { return Client(port, kRequest).bytes_until_closed(); }

  double cut_for(std::string_view reason) const {
    Batch batch;
    telemetry.describe(batch);
    return series_of(batch).at(
        fmt::format(R"(fabric_http_connections_cut_total{{reason="{}"}})", reason));
  }

  const std::string page;
  ManualClock time;
  Telemetry telemetry;
  std::unique_ptr<serve::Server> server;
  uint16_t port = 0;
};

TEST_CASE("requests in a queue share a page, and none gets one that is older than itself") {
  serve::SharedPage shared;
  int renderings = 0;
  const auto page = [&](Duration arrived, Duration now) {
    return shared.get(Instant(arrived), Instant(now), [&] { return std::to_string(++renderings); });
  };
  CHECK(page(100ms, 100ms) == "1");
  CHECK(page(90ms, 150ms) == "2");  // the first was not kept, for want of a queue
  CHECK(page(149ms, 151ms) == "2");
  CHECK(page(150ms, 152ms) == "3");
  CHECK(page(140ms, 153ms) == "4");
}

TEST_CASE("scrapers at the same time each get the whole page") {
  Site site(300'000);
  std::vector<std::future<size_t>> scrapers(4);
  for (auto& scraper : scrapers) {
    scraper = std::async(std::launch::async, [&] {
      size_t total = 0;
      for (int i = 0; i < 25; ++i) total += site.scrape();
      return total;
    });
  }
  site.server->use({});
  site.server->cut_overdue();
  for (auto& scraper : scrapers) CHECK(scraper.get() == 25 * site.page.size());
}

TEST_CASE("a client that dribbles is cut at the deadline of its whole connection") {
  Site site(10);
  const Client slow(site.port, "GET");
  CHECK(site.scrape() == 10);  // so the slow one has been accepted
  for (int second = 0; second < 10; ++second) {
    CHECK(site.cut_for("deadline") == 0);
    slow.say(" ");
    site.time.advance(1s);
    site.server->cut_overdue();
  }
  CHECK(slow.bytes_until_closed() == 0);
  CHECK(site.cut_for("deadline") >= 1);
}

TEST_CASE("at the limit on connections the oldest makes room for a scrape") {
  Site site(10, "8");
  std::vector<Client> idle;
  idle.reserve(30);
  for (int i = 0; i < 30; ++i) idle.emplace_back(site.port, "");
  CHECK(site.scrape() == 10);
  CHECK(site.cut_for("connection_limit") == 30 + 1 - 8);
  CHECK(idle.front().bytes_until_closed() == 0);
  idle.back().say(kRequest);
  CHECK(idle.back().bytes_until_closed() == 10);
}

TEST_CASE("clients that never read cannot make the server hold more than its backlog") {
  Site site(serve::Server::kMaxBacklogBytes);
  const Client first(site.port, kRequest);
  first.await_first_byte();
  const Client second(site.port, kRequest);
  second.await_first_byte();
  CHECK(site.scrape() == site.page.size());
  // A client has its first byte before the rest of its page is entered as backlog.
  for (int turn = 0; turn < 3000 && site.cut_for("backlog_limit") == 0; ++turn) {
    std::this_thread::sleep_for(10ms);
  }
  CHECK(site.cut_for("backlog_limit") >= 1);
}

TEST_CASE("an older client that asks late makes room, and not the scrape that is under way") {
  Site site(serve::Server::kMaxBacklogBytes);
  const Client older(site.port, "");
  const Client scrape(site.port, kRequest);
  scrape.await_first_byte();
  older.say(kRequest);
  while (site.cut_for("backlog_limit") == 0) std::this_thread::yield();
  CHECK(scrape.bytes_until_closed() == site.page.size());
}

TEST_CASE("a request that never ends is refused") {
  Site site(1000);
  CHECK(Client(site.port, std::string(20'000, 'a')).bytes_until_closed() < 1000);
  CHECK(site.cut_for("request_size") == 1);
}

}  // namespace
}  // namespace fabricscope::test::server_test
