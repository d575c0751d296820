"""Where training reports: standard error, so that standard output holds only results."""

from rich.console import Console

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True, log_path=False)
