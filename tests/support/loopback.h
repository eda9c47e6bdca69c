// Sockets on this machine's loopback address.
#pragma once

#include <arpa/inet.h>
#include <unistd.h>

#include <string>

#include "support/catch.h"

class Socket {
 public:
  Socket() = default;
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(descriptor); }

  /// Sends what it can; the other end may have hung up.
  void write(std::string_view bytes) const { send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  /// That many bytes, or fewer if the other end hangs up.
  std::string read(std::size_t count = 4096) const {
    std::string bytes(count, '\0');
    bytes.resize(
        static_cast<std::size_t>(std::max<ssize_t>(recv(descriptor, bytes.data(), count, MSG_WAITALL), 0)));
    return bytes;
  }

  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

/// Listens on a free port.
struct Listener : Socket {
  Listener() {
    socklen_t size = sizeof where;
    REQUIRE(bind(descriptor, reinterpret_cast<sockaddr*>(&where), size) == 0);
    REQUIRE(listen(descriptor, SOMAXCONN) == 0);
    REQUIRE(getsockname(descriptor, reinterpret_cast<sockaddr*>(&where), &size) == 0);
  }
  std::string address() const { return "127.0.0.1:" + std::to_string(ntohs(where.sin_port)); }

  sockaddr_in where{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
};

struct Caller : Socket {
  explicit Caller(const Listener& listener) {
    REQUIRE(connect(descriptor, reinterpret_cast<const sockaddr*>(&listener.where), sizeof listener.where) ==
            0);
  }
};
