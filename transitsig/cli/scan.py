from transitsig.cli.staged import stage_command

command = stage_command(
    "scan",
    """Stage 3: scan periods, phases and durations for peaks, after `whiten`.

    \b
    Example:
      transitsig scan run.h5 --period-min 3 --period-max 300
    """,
)
