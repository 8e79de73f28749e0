"""`emr download`."""

from argparse import Namespace
from typing import Any

from emr_agents.cli.options import command
from emr_gym.tasks import triviaqa
from emr_gym.tasks.locations import Request


def add_to(commands: Any) -> None:
    parser = command(commands, "download", "Fetch a data set from the Hugging Face hub.", download)
    parser.add_argument("name", type=str.lower, choices=["triviaqa"])
    parser.add_argument("--domain", choices=triviaqa.DOMAINS, default="wikipedia", help="default: wikipedia")
    parser.add_argument("--data-dir", help="where to put it (default: $EMR_GYM_DATA/<name>, else the cache)")


def download(options: Namespace) -> None:
    print(triviaqa.download(Request(data_dir=options.data_dir).folder(options.name), options.domain))
