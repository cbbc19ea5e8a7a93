import argparse
from pathlib import Path

EXAMPLES = """\
examples:
  protest export --pcap run.pcapng
  protest export runs/nightly --pcap - | tshark -r -
  protest export runs/nightly --junit results.xml
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="a run folder (the latest)")
    add("--pcap", type=Path, metavar="FILE", help="the packets as pcapng, for Wireshark")
    add("--real-ports", action="store_true",
        help="keep the server's port, where Wireshark may need Decode As")  # fmt: skip
    add("--junit", type=Path, metavar="FILE", help="the verdicts as JUnit XML")


def execute(arguments: argparse.Namespace) -> int:
    from protest.model.errors import UsageError
    from protest.model.text import counted
    from protest.records.reader import open_run
    from protest.reports.files import announce, replacing
    from protest.reports.junit import write_junit
    from protest.reports.pcapng import write_pcapng

    if not (arguments.pcap or arguments.junit):
        raise UsageError("say what to write: --pcap FILE or --junit FILE")
    run = open_run(arguments.run)
    if arguments.pcap:
        with replacing(arguments.pcap, "--pcap") as file:
            exported = write_pcapng(run, file, real_ports=arguments.real_ports)
        moves = [
            f"the server is shown on port {port}, where Wireshark dissects it; see --real-ports"
            for port in sorted(exported.moved_ports)
        ]
        announce(arguments.pcap, counted(exported.packets, "packet"), [*run.notes, *moves])
    if arguments.junit:
        write_junit(run, arguments.junit)
        announce(arguments.junit, counted(len(run.results), "verdict"), run.notes)
    return 0
