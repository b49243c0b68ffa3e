"""The demo serves a program of the guest on the host's loopback, and cleans up after itself."""

import os
import socket
import subprocess
import urllib.request

from lab import LAB, PATIENCE, free_port, wait_until

STAND_IN = """#!/bin/sh
echo "arguments: $#: $*"
mkdir /run/www && echo 0 >/run/www/sent
busybox httpd -p 19400 -h /run/www
while :; do
    cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts >/run/sent
    mv /run/sent /run/www
    sleep 1
done
"""


def start_demo(port, *arguments):
    settings = {"FABRICSCOPE_DEMO_PORT": str(port), "FABRICSCOPE_DEMO_SECONDS": "900"}
    return subprocess.Popen(
        [LAB / "demo", *arguments],
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_the_demo_shows_live_traffic_and_frees_its_port_on_sigterm(tmp_path):
    binary = tmp_path / "stand in"
    binary.write_text(STAND_IN)
    binary.chmod(0o755)
    port = free_port()

    def sent_packets():
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/sent", timeout=PATIENCE) as reply:
            return int(reply.read())

    with start_demo(port, binary, "--node-name", "it's me") as demo:
        try:
            output = ""
            while f"ready at http://127.0.0.1:{port}/metrics" not in output:
                line = demo.stdout.readline()
                assert line, output
                output += line
            assert "arguments: 3: run --node-name it's me" in output
            wait_until(lambda: sent_packets() > 500, "traffic")
        finally:
            demo.terminate()
        assert demo.wait(timeout=PATIENCE) == 0
    socket.create_server(("127.0.0.1", port)).close()


def test_a_port_in_use_is_named_with_its_cure():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        demo = start_demo(port, "/bin/true")
        output, _ = demo.communicate(timeout=PATIENCE)
    assert demo.returncode == 1
    assert f"127.0.0.1:{port} is in use; set FABRICSCOPE_DEMO_PORT" in output
