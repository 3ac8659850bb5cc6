"""The `pwsc` command. Only click loads at first; a command imports the rest when it runs."""

from pwsc.cli.commands import pwsc
from pwsc.cli.failure import stop_promptly_on_interrupt


def main() -> None:
    stop_promptly_on_interrupt()
    pwsc(prog_name="pwsc")
