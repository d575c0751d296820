"""The `qgtrain` command. Each subcommand imports PyTorch late, so that `--help` is quick."""

from qgrun.cli.program import Program
from qgtrain.cli import (
    annotator,
    critic,
    definer,
    evaluate,
    fit,
    picker,
    rules,
    splits,
    teach,
    vectors,
)

app = Program("Train and evaluate question generators.", extra="train")
for _command in (
    fit.fit,
    evaluate.evaluate,
    splits.splits,
    teach.teach,
    vectors.vectors,
    annotator.annotator,
    picker.picker,
    critic.critic,
    definer.definer,
    rules.rules,
):
    app.command()(_command)
