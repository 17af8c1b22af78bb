"""Arguments to modes. Each mode imports only what it needs."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from ad_viewer import __version__
from ad_viewer.analysis.batch.options import ScanOptions, positive
from ad_viewer.analysis.batch.outputs import ON_REQUEST
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from ad_viewer.runtime.tuning import tune_process

_SCAN_OPTIONS = {each.name: each.metadata for each in fields(ScanOptions)}
_OUTPUT_FLAGS = {output.flag: output.title for output in ON_REQUEST.values()}

USAGE = f"""\
ad-viewer [SCAN] [--model BUNDLE] [--sample]
       ad-viewer --analyze PATH... [--model BUNDLE] [--json] [--out DIR]
                 {" ".join(f"[--{flag}]" for flag in _OUTPUT_FLAGS)}
                 {" ".join(f"[--{name} {x['metavar']}]" for name, x in _SCAN_OPTIONS.items())}
                 [--identity] [--labels TABLE] [--jobs N] [--scheduler ADDRESS]
                 [--send TITLE@HOST:PORT [--own-title TITLE] [--tls]]
       ad-viewer --compare EARLIER LATER [--years YEARS] [--json] [--out DIR] [--report]
       ad-viewer --train --data DIR [--labels TABLE] [--recipe NAME|FILE] [--set KEY=VALUE]...
                 [--from BUNDLE] (--out DIR | --dry-run) [--jobs N] [--scheduler ADDRESS]
       ad-viewer --evaluate --data DIR [--labels TABLE] [--model BUNDLE] --out DIR
       ad-viewer --compare-runs RUN RUN [--json]
       ad-viewer --self-test"""

_ARCHIVE_OPTIONS = ("own_title", "tls", "authority", "certificate")
_COHORT_OPTIONS = {"data", "labels", "set", "out", "jobs", "scheduler"}
OPTIONS_OF_MODE = {
    "window": {"paths", "model", "sample"},
    "analyze": {
        *("paths", "sample", "model", "json", "out", *_OUTPUT_FLAGS, *_SCAN_OPTIONS),
        *("identity", "labels", "set", "jobs", "scheduler", "timeout"),
        *("send", *_ARCHIVE_OPTIONS),
    },
    "compare": {
        *("paths", "years", "json", "out", "report", "identity"),
        *("model", "age", "sex"),
    },
    "train": _COHORT_OPTIONS | {"recipe", "from", "dry_run"},
    "compare-runs": {"paths", "json"},
    "evaluate": _COHORT_OPTIONS | {"model"},
    "self-test": set(),
    "worker": set(),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 when all was done, 1 when a scan or a run was not, 2 for a wrong call."""
    _prepare_process()
    arguments = _parse(argv)
    try:
        status = _run(arguments)
        if argv is None and arguments.mode in ("analyze", "compare"):
            # Every file is closed. Unloading torch, or still loading it, would only add a wait.
            sys.stdout.flush()
            os._exit(status)
        return status
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        from ad_viewer.runtime.crashes import log_crash

        print(f"ad-viewer: unexpected {type(error).__name__}: {error}", file=sys.stderr)
        print(log_crash(error), file=sys.stderr)
        return 1


def _prepare_process() -> None:
    tune_process()
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # a windowed build has none
            setattr(sys, name, Path(os.devnull).open("w", errors="replace"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a file's name may be anything
    if getattr(sys, "frozen", False):
        import multiprocessing

        multiprocessing.freeze_support()  # a child runs its target here, not a second window


def _run(arguments: argparse.Namespace) -> int:
    if arguments.mode == "worker":
        from ad_viewer.runtime.child import serve

        serve()
    if arguments.mode == "analyze":
        from ad_viewer.cli.analyze import analyze

        return analyze(arguments)
    if arguments.mode == "compare":
        from ad_viewer.cli.compare import compare

        return compare(arguments)
    if arguments.mode == "compare-runs":
        from ad_viewer.cli.compare_runs import compare_runs

        return compare_runs(arguments)
    if arguments.dry_run:
        from ad_viewer.cli.dry_run import dry_run

        return dry_run(arguments)
    if arguments.mode in ("train", "evaluate"):
        from ad_viewer.cli import train

        shared = {
            "labels": arguments.labels,
            "overrides": tuple(arguments.set),
            "jobs": arguments.jobs or 1,
            "scheduler": arguments.scheduler,
        }
        data, out = arguments.data, arguments.out
        if arguments.mode == "train":
            base = getattr(arguments, "from")
            return train.train(data, out, recipe=arguments.recipe, base=base, **shared)
        return train.evaluate(data, out, model=arguments.model, **shared)
    return _run_with_display(arguments)


def _run_with_display(arguments: argparse.Namespace) -> int:
    from ad_viewer.cli.display import display_problem

    if problem := display_problem():
        print(f"ad-viewer: {problem}", file=sys.stderr)
        return 1
    if arguments.mode == "self-test":
        from ad_viewer.cli.self_test import self_test

        return self_test()
    from ad_viewer.gui.state.worker_link import start_early

    start_early(arguments.model or BUNDLED_MODEL)
    from ad_viewer.gui.shell.app import run
    from ad_viewer.gui.shell.crash_dialog import report_crashes

    report_crashes()
    return run(next(iter(arguments.paths), None), arguments.model)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    arguments = parser.parse_intermixed_args(argv)
    mode = arguments.mode
    given = {name for name, value in vars(arguments).items() if value not in (None, False, [])}
    for name in sorted(given - OPTIONS_OF_MODE[mode] - {"mode"}):
        if name == "paths":
            parser.error(f"--{mode} takes no PATH")
        modes = " or ".join(f"--{m}" for m, known in OPTIONS_OF_MODE.items() if name in known)
        parser.error(
            f"--{name.replace('_', '-')} goes with {modes.replace('--window', 'the window')}"
        )
    if arguments.sample:
        arguments.paths.append(str(SAMPLE_SCAN))
    if mode == "window" and len(arguments.paths) > 1:
        parser.error("the window opens one scan; for several, use --analyze")
    if mode == "analyze":
        if not (arguments.paths and all(arguments.paths)):
            parser.error("--analyze needs a PATH")
        if arguments.set and not arguments.labels:
            parser.error("with --analyze, --set describes the table of --labels")
        if arguments.send is None and given.intersection(_ARCHIVE_OPTIONS):
            parser.error("--own-title, --tls, --authority and --certificate go with --send")
        arguments.dicom |= arguments.send is not None
    if mode in ("analyze", "compare"):
        arguments.model = arguments.model or BUNDLED_MODEL
    if mode in ("compare", "compare-runs") and not (
        len(arguments.paths) == 2 and all(arguments.paths)
    ):
        parser.error(f"--{mode} needs two paths")
    if mode in ("train", "evaluate") and not (
        arguments.data and (arguments.out or arguments.dry_run)
    ):
        parser.error(f"--{mode} needs --data and --out")
    return arguments


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ad-viewer",
        usage=USAGE,
        description="Browse a brain MRI and see what a CNN ensemble makes of it. "
        "Research use only.",
        epilog="Exit status: 0 when all was done, 1 when a scan was refused or failed or a run "
        "failed, 2 for a wrong call.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"AD Viewer {__version__}")
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="a scan, a DICOM folder, or a folder to search"
    )
    modes = parser.add_argument_group(
        "modes (none opens the window)"
    ).add_mutually_exclusive_group()
    for mode, text in {
        "analyze": "score scans, without a window",
        "compare": "measure the change between two visits of one person",
        "train": "train an ensemble on a labelled cohort",
        "evaluate": "measure a model on a labelled cohort",
        "compare-runs": "test two training runs against each other on their common subjects",
        "self-test": "check this installation, from the window to a tiny training run",
        "worker": argparse.SUPPRESS,
    }.items():
        modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=text)
    parser.set_defaults(mode="window")

    add = parser.add_argument_group("scans and models").add_argument
    add("--sample", action="store_true", help="use the sample scan")
    add("--model", type=Path, metavar="BUNDLE", help="a model folder (default: the bundled one)")
    for name, settings in _SCAN_OPTIONS.items():
        add(f"--{name}", **settings)
    add("--years", type=positive(float, 100), help="between two visits that no dates tell apart")
    add("--labels", type=Path, metavar="TABLE", help="columns scan, label, [subject, age, sex]")

    add = parser.add_argument_group("outputs").add_argument
    add("--json", action="store_true", help="print one JSON line a scan, as it finishes")
    add("--out", type=Path, metavar="DIR", help="where results go; a rerun skips what is done")
    for flag, title in _OUTPUT_FLAGS.items():
        add(f"--{flag}", action="store_true", help=title[0].lower() + title[1:])
    add("--identity", action="store_true", help="add each patient's name, ID and birth date")

    add = parser.add_argument_group("the archive").add_argument
    add("--send", metavar="TITLE@HOST:PORT", help="as --dicom, and store them in this archive")
    add("--own-title", metavar="TITLE", help="this computer's AE title (default: ADVIEWER)")
    add("--tls", action="store_true", help="encrypt, and check the archive's certificate")
    add("--authority", type=Path, metavar="PEM", help="trust this in place of the system's")
    add("--certificate", type=Path, metavar="PEM", help="this computer's certificate and key")

    add = parser.add_argument_group("training").add_argument
    add("--data", type=Path, metavar="DIR", help="the cohort's folder")
    add("--recipe", metavar="NAME|FILE", help="a built-in recipe, such as quick, or a TOML file")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a recipe's value")
    add("--from", type=Path, metavar="BUNDLE", help="start from this model's weights")
    add("--dry-run", action="store_true", help="show the cohort, its problems and the estimate")

    add = parser.add_argument_group("scale").add_argument
    add("--jobs", type=positive(int), metavar="N", help="workers that share the local cores")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add("--timeout", type=positive(float, 1e6), metavar="SECONDS", help="a scan's time limit")
    return parser
