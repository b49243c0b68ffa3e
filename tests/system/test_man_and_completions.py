"""The manual page as man shows it, and the completions as real shells offer them."""

import os
import re
import subprocess

import pytest

from harness import fabricscope, flags_by_command

# Each presses the keys in an interactive shell on a terminal, which zsh's zpty provides.
TYPIST = r"""
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; echo read''y"
zpty -r shell seen '*ready*'
for keys in "${@:3}"; do
    zpty -w shell "$keys"
    zpty -r shell seen '*<end>*'
    print -r -- "$seen"
done
zpty -d shell
"""
SHOW = """fabricscope() { printf '<%s>' "$@" end; echo; }"""
SHELLS = {
    "bash": ("bash --norc --noprofile", f"source ../script; {SHOW}"),
    "zsh": ("zsh -f", f"fpath+=(..); autoload compinit; compinit -uD; {SHOW}"),
}
# What is typed before a tab, and the last word that it then becomes.
COMPLETIONS = {
    "topo": "topology",
    "topology ex": "export",
    "--vers": "--version",
    "why --json --slu": "--slurm-job",
    "topology export --format volc": "volcano",
    "topology export --format=volc": "--format=volcano",
    "run --collectors rdma,opt": "rdma,optics",
    "run --compat ": "node_exporter",
    "run --config a": "a file.yaml",
    "run --sysfs ": "tree/",
    "run --node-name a": "a",
    "decode optics --json a": "a file.yaml",
    "diff one a": "a file.yaml",
    "completion z": "zsh",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "here/tree").mkdir(parents=True)
    (tmp_path / "here/a file.yaml").touch()
    return tmp_path / "here"


def run_shell(shell, command, folder):
    script = folder.parent / ("_fabricscope" if shell == "zsh" else "script")
    script.write_text(fabricscope("completion", shell).stdout)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), "TERM": "dumb"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_man_shows_every_flag_of_every_command_and_has_no_warning(tmp_path):
    page = tmp_path / "fabricscope.1"
    page.write_text(fabricscope("manual").stdout)
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": "80"}
    command = ["man", "--warnings=w", "--local-file", page]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

    parts = re.split(r"^   (\w.*)\n", done.stdout, flags=re.M)
    shown = {
        name: set(re.findall(r"^       (--[\w-]+)", text, re.M))
        for name, text in zip(parts[1::2], parts[2::2])
    }
    assert "--format" in shown["topology export"]
    assert shown == {name: set(flags) for name, flags in flags_by_command().items()}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_commands_flags_and_values(shell, folder):
    keys = [f"fabricscope {typed}\t" for typed in COMPLETIONS]
    screen = run_shell(shell, ["zsh", "-fc", TYPIST, "-", *SHELLS[shell], *keys], folder)
    last_words = [word.rstrip("=,/") for word in re.findall(r"<([^<>]*)><end>", screen)]
    assert last_words == [word.rstrip("/") for word in COMPLETIONS.values()]


def test_fish_offers_the_same(folder):
    script = "source ../script; for line in $argv; complete -C $line; echo ==; end"
    lines = [f"fabricscope {typed}" for typed in COMPLETIONS]
    answers = run_shell("fish", ["fish", "-c", script, *lines], folder).split("==\n")
    for (typed, word), answer in zip(COMPLETIONS.items(), answers[:-1], strict=True):
        offers = [line.partition("\t")[0] for line in answer.splitlines()]
        assert offers == ([] if typed.endswith(word) else [word]), typed


def test_an_unknown_shell_is_refused():
    assert '"bash"' in fabricscope("completion", "bsah", status=2).stderr
