"""`specsim emulate`, `deploy` and `node`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from specsim.cli import options
from specsim.cli.options import StudyOptions, overrides
from specsim.cli.studies import carry_out, show_summary
from specsim.core.errors import InputError, listing
from specsim.core.text import print_note, printable


def emulate(
    experiment: options.ExperimentName,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The results folder (default: results/NAME-emulated)."),
    ] = None,
    settings: options.Settings = None,
    runs: options.RunCount = None,
    seed: options.Seed = None,
    fresh: options.Fresh = False,
    force: options.Force = False,
    no_report: options.NoReport = False,
    plugins: options.Plugins = None,
) -> None:
    """Run an experiment in real time, with a process for each node on this machine."""
    from specsim.experiment import load
    from specsim.study import Results
    from specsim.testbed.study import EmulatedExperiment, beside_simulation, run_emulation

    def show(results: Results) -> None:
        show_summary(results)
        print()
        _print_table(list(beside_simulation(loaded, results)), 2)

    loaded = EmulatedExperiment.of(load(experiment, overrides(settings, runs=runs, seed=seed)))
    for note in loaded.notes:
        print_note(note)
    study = StudyOptions(experiment, out, jobs=1, fresh=fresh, force=force, no_report=no_report)
    carry_out(run_emulation, show, study, loaded)


def deploy(
    experiment: options.ExperimentName,
    hosts: Annotated[Path, Option(metavar="FILE", help="A YAML file with each node's address.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the nodes' folders.")],
    protocol: Annotated[
        str | None, Option(metavar="LABEL", help="Which protocol, if there are several.")
    ] = None,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
) -> None:
    """Write a folder for each node, with the public plan and its own keys."""
    from specsim.experiment import load
    from specsim.testbed import deployment

    rows = [["folder", "address", "senses"]]
    nodes = deployment.deploy(load(experiment, settings or ()), protocol, hosts, out)
    plan = nodes[0].scenario().plan
    senses = dict(zip(plan.users, plan.assignment.channels_of, strict=True))
    for node in nodes:
        channels = listing(node.channels[channel] for channel in senses.get(node.name, ()))
        rows.append([str(out / node.name), "{}:{}".format(*node.address), channels])
    _print_table(rows, 3)
    user = next(node.readings for node in nodes if node.readings)
    if user["type"] == "recording":
        print_note(
            f"a channel is busy above {user['threshold']:.1f} dB, unless a user has --threshold"
        )
    else:
        print_note(
            "these channels have no frequencies, so --readings takes a table of them, not a scan"
        )
    print_note("move each folder to its own machine, keep no copy, and run it with `specsim node`")


def node(
    folder: Annotated[Path, Argument(metavar="DIR/NAME", help="A folder that `deploy` wrote.")],
    readings: Annotated[
        str | None,
        Option(metavar="FILE", help="A user's recording, or - for rtl_power's lines on a pipe."),
    ] = None,
    threshold: Annotated[
        str | None,
        Option(metavar="DB", help="This user's own level above which a channel is busy."),
    ] = None,
    selections: Annotated[
        int | None, Option(metavar="N", min=1, help="How many the client makes (default: 1).")
    ] = None,
    plugins: options.Plugins = None,
) -> None:
    """Run one node of a deployment. The client prints the chosen channel, and ends."""
    import asyncio
    import logging

    from specsim.testbed.deployment import read_node
    from specsim.testbed.readings import Receiver, open_readings
    from specsim.testbed.service import DeployedClient, DeployedNode

    own, part = read_node(folder)
    if own.readings and readings is None:
        raise InputError(f"{own.name} needs --readings FILE, or --readings - for a pipe")
    if not own.readings and (readings or threshold):
        raise InputError(f"{own.name} senses nothing, so it takes no --readings or --threshold")
    if selections and own.name != "client":
        raise InputError(f"--selections is for the client; {own.name} serves until it is stopped")
    receiver = None
    if own.readings and readings is not None:
        senses = part.plan.assignment.channels_of[part.plan.users.index(own.name)]
        settings = own.readings | ({"threshold": threshold} if threshold else {})
        receiver = Receiver(open_readings(readings, settings, [own.channels[it] for it in senses]))
    station = (DeployedClient if own.name == "client" else DeployedNode)(own, part, receiver)

    async def select() -> None:
        assert isinstance(station, DeployedClient)
        for _ in range(selections or 1):
            print(printable(", ".join(await station.select())), flush=True)

    logging.basicConfig(format="%(message)s", level=logging.INFO, force=True)
    try:
        asyncio.run(station.serve(select()) if own.name == "client" else station.serve())
    except KeyboardInterrupt:
        raise Exit(130) from None


def _print_table(rows: list[list[str]], names: int) -> None:
    """The first row has the headings, and the first `names` columns are set left."""
    from specsim.cli.console import out
    from specsim.study.analysis.summary_table import Column, Table

    columns = [Column(heading, texts) for heading, *texts in zip(*rows, strict=True)]
    print(Table(columns[:names], columns[names:]).laid_out(out.width), flush=True)
