#include "serve/routes.hpp"

#include <httplib.h>

#include <atomic>

#include "core/metrics.hpp"
#include "diagnose/peaks.hpp"
#include "fabricscope/text.hpp"
#include "serve/api.hpp"
#include "serve/negotiation.hpp"
#include "serve/page.hpp"
#include "serve/recorder_api.hpp"
#include "serve/shared_page.hpp"
#include "serve/web.hpp"

namespace fabricscope::serve {
namespace {

// The main loop publishes every second.
constexpr Duration kLongestSilence = 30s;
constexpr std::string_view kApi = "/api/v1/";

// Gives cpp-httplib a request that has already arrived, and passes its response on.
class Exchange : public httplib::Stream {
 public:
  Exchange(std::string_view request, const Write& write) : request_(request), write_(write) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* buffer, size_t size) override {
    const size_t copied = request_.copy(buffer, size);
    request_.remove_prefix(copied);
    return static_cast<ssize_t>(copied);
  }
  ssize_t write(const char* bytes, size_t size) override {
    write_({bytes, size});
    return static_cast<ssize_t>(size);
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return INVALID_SOCKET; }

 private:
  std::string_view request_;
  const Write& write_;
};

// As it was sent: the library decodes "%41" in a header, and a token may have that in it.
std::string_view authorization_in(std::string_view request) {
  constexpr std::string_view kName = "authorization:";
  for (const std::string_view line : split(request, '\n')) {
    if (lower_case(line.substr(0, kName.size())) == kName) return trim(line.substr(kName.size()));
  }
  return {};
}

void say(httplib::Response& response, int status, const std::string& text) {
  response.status = status;
  response.set_content(text + "\n", "text/plain; charset=utf-8");
}

class Router : private httplib::Server {
 public:
  Router(const Registry& registry, const diagnose::Peaks& peaks, Telemetry& telemetry, Clock clock)
      : registry_(registry), peaks_(peaks), telemetry_(telemetry), clock_(std::move(clock)) {
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      route(request, response);
      return HandlerResponse::Handled;
    });
    set_exception_handler([](const httplib::Request&, httplib::Response& response,
                             const std::exception_ptr&) { say(response, 500, "internal error"); });
    set_logger([this](const httplib::Request&, const httplib::Response& response) {
      telemetry_.count(own::metric("fabric_http_requests_total"), std::to_string(response.status));
    });
    set_default_headers({{"X-Content-Type-Options", "nosniff"}, {"Cache-Control", "no-store"}});
  }

  void answer(const Request& asked, const Credentials& credentials, const Write& write) {
    Exchange exchange(asked.text, write);
    bool closed = false;
    process_request(exchange, "", 0, "", 0, true, closed, [&](httplib::Request& request) {
      request.ranges.clear();  // a part of a page that changes is of no use
      // The path's parameters are the one part of a request that a client cannot fill in.
      if (credentials.admits(authorization_in(asked.text))) request.path_params[kAdmitted];
      request.path_params[kArrived] = std::to_string(asked.arrived.time_since_epoch().count());
    });
  }

 private:
  static constexpr const char* kAdmitted = "admitted";
  static constexpr const char* kArrived = "arrived";

  void route(const httplib::Request& request, httplib::Response& response) {
    if (request.method != "GET" && request.method != "HEAD") {
      response.set_header("Allow", "GET, HEAD");
      say(response, 405, "only GET and HEAD are served");
    } else if (clock_.now() - registry_.snapshot()->published > kLongestSilence) {
      say(response, 503, "the main loop has stalled");  // old values would pass for fresh ones
    } else if (request.path == "/healthz") {
      // Probes carry no token. A stuck adapter is no reason for a restart, which would cure
      // nothing.
      say(response, 200, "ok");
    } else if (request.path == "/readyz") {
      readiness(response);
    } else if (const auto file = web_file(request.path)) {
      // A browser cannot send a token until the page has asked for it.
      response.set_header("Content-Security-Policy", std::string(kWebPolicy));
      send(request, response, std::string(file->content), file->type);
    } else if (!request.path_params.contains(kAdmitted)) {
      response.set_header("WWW-Authenticate", "Bearer");
      say(response, 401, "a bearer token is needed");
    } else if (request.path == "/metrics") {
      metrics(request, response);
    } else if (request.path == "/api/v1/history") {
      send_json(request, response, render_history(registry_, request.params));
    } else if (request.path == "/api/v1/evidence") {
      send_json(request, response, render_evidence(registry_, request.params));
    } else if (request.path == "/api/v1/checks") {
      send_json(request, response, render_checks(registry_, request.params));
    } else if (request.path.starts_with(kApi)) {
      records(request, response);
    } else {
      say(response, 404, "fabricscope serves /, /metrics, /api/v1/COLLECTOR, /healthz and /readyz");
    }
  }

  // Once ready it stays so: a device that is plugged in must not take the node out of a Service.
  void readiness(httplib::Response& response) {
    if (registry_.snapshot()->settled()) ready_ = true;
    const bool ready = ready_;
    say(response, ready ? 200 : 503, ready ? "ok" : "the first pass is not over");
  }

  void metrics(const httplib::Request& request, httplib::Response& response) {
    const Format format = preferred_format(request.get_header_value("Accept"));
    const Instant arrived(Duration(std::stoll(request.path_params.at(kArrived))));
    SharedPage& page = format == Format::open_metrics ? open_metrics_page_ : prometheus_page_;
    send(
        request, response,
        page.get(arrived, std::chrono::steady_clock::now(), [&] { return render_metrics(format); }),
        content_type(format));
  }

  std::string render_metrics(Format format) const {
    Batch own;
    telemetry_.describe(own);
    describe_process(started_, own);
    own.add(own::metric("fabric_recorder_bytes"), {}, registry_.history().bytes());
    own.add(own::metric("fabric_recorder_evicted_passes_total"), {},
            registry_.history().evicted_passes());
    peaks_.describe(own);
    return render_page(*registry_.snapshot(), format, std::move(own));
  }

  void records(const httplib::Request& request, httplib::Response& response) const {
    const std::string collector = request.path.substr(kApi.size());
    if (auto page = render_records(*registry_.snapshot(), collector, request.params)) {
      send(request, response, std::move(*page), "application/json");
    } else {
      say(response, 404, "no collector has that name");
    }
  }

  static void send_json(const httplib::Request& request, httplib::Response& response,
                        Result<std::string> page) {
    if (page) return send(request, response, *std::move(page), "application/json");
    const Cause cause = page.error().cause;
    say(response,
        cause == Cause::malformed     ? 400
        : cause == Cause::unsupported ? 404
                                      : 503,
        printable(page.error().message));
  }

  static void send(const httplib::Request& request, httplib::Response& response, std::string page,
                   std::string_view type) {
    if (accepts_gzip(request.get_header_value("Accept-Encoding"))) {
      page = gzip(page);
      response.set_header("Content-Encoding", "gzip");
    }
    response.set_header("Vary", "Accept, Accept-Encoding");
    response.set_content(std::move(page), std::string(type));
  }

  const Registry& registry_;
  const diagnose::Peaks& peaks_;
  Telemetry& telemetry_;
  const Clock clock_;
  const WallTime started_ = clock_.wall();
  std::atomic<bool> ready_ = false;
  SharedPage prometheus_page_;
  SharedPage open_metrics_page_;
};

}  // namespace

Answer routes(const Registry& registry, const diagnose::Peaks& peaks, Telemetry& telemetry,
              const Clock& clock) {
  return std::bind_front(&Router::answer,
                         std::make_shared<Router>(registry, peaks, telemetry, clock));
}

}  // namespace fabricscope::serve
