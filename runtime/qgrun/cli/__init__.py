"""The `qgrun` command. Each subcommand has a module of its own."""

from qgrun.cli import ask, decode, doctor, explain, quiz, serve
from qgrun.cli.program import Program

app = Program("Generate questions from English text.", extra="cpu")
for _command in (decode.decode, quiz.quiz, ask.ask, explain.explain, serve.serve, doctor.doctor):
    app.command()(_command)
