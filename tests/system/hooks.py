"""The shipped hooks, installed beside a fabricscope that reads a made-up node."""

import shutil
from pathlib import Path

from harness import BINARY, REPOSITORY, make_node, put

HOOKS = REPOSITORY / "config/hooks"


class HookedNode:
    def __init__(self, folder: Path) -> None:
        self.sysfs = make_node(folder / "sys", 2)
        self.bin = Path(shutil.copytree(HOOKS, folder / "bin"))
        flags = f"--sysfs {self.sysfs} --collectors rdma,pci --window 100ms"
        self.program("fabricscope", f'exec {BINARY} "$@" {flags}')

    def program(self, name: str, script: str) -> None:
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def train_down(self) -> None:
        """A critical fault of the node."""
        put(self.sysfs, "mlx5_1", "device/current_link_width", 4)

    def lose_subnet_manager(self) -> None:
        """A critical fault of the fabric."""
        put(self.sysfs, "mlx5_0", "ports/1/link_layer", "InfiniBand")
        put(self.sysfs, "mlx5_0", "ports/1/state", "2: INIT")

    def daemon_flags(self) -> list[str]:
        """With a short window, since checks may rest for half of it."""
        flags = ["--collectors=rdma,pci,checks", "--interval=50ms", "--set=checks.window=1s"]
        return [f"--sysfs={self.sysfs}", *flags]
