from transitsig.cli.staged import stage_command

command = stage_command(
    "whiten",
    """Stage 2: learn the noise of the light curve that `ingest` stored.

    \b
    Example:
      transitsig whiten run.h5 --mask 7.008,2454970.67,4
    """,
)
