from contextlib import closing

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from transitsig.results.result import assemble
from transitsig.survey import journal as journal_module
from transitsig.survey.journal import Journal, pack, read_blocks


def rows(texts):
    return pack({"t": assemble({"text": np.array(texts, str), "n": np.arange(len(texts))})})


@settings(max_examples=30)
@given(st.lists(st.lists(st.text("aé星 :\n", max_size=9), max_size=4), max_size=12))
def test_rows_of_any_width_come_back_in_order(tmp_path_factory, tasks):
    folder = tmp_path_factory.mktemp("journal")
    with closing(Journal(folder)) as journal:
        for key, texts in reversed(list(enumerate(tasks))):
            journal.append(str(key), "in", "out", "", rows(texts))
    entries = [Journal(folder).entries[str(key)] for key in range(len(tasks))]
    found = [
        (task, row["n"], row["text"].decode())
        for block in read_blocks(entries)
        for stack in block.values()
        for task, row in zip(stack.task, stack.rows, strict=True)
    ]
    assert found == [(key, *row) for key, texts in enumerate(tasks) for row in enumerate(texts)]


def test_blocks_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "_BLOCK_BYTES", 1000)
    with closing(Journal(tmp_path)) as journal:
        for key in range(10):
            journal.append(str(key), "", "", "", rows(["x" * 400]))
    blocks = list(read_blocks(list(journal.entries.values())))
    assert [block["t"].task.tolist() for block in blocks] == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9]]


def test_a_record_cut_or_zeroed_anywhere_is_dropped_and_the_earlier_one_kept(tmp_path):
    with closing(Journal(tmp_path)) as journal:
        journal.append("first", "", "", "", rows(["a"]))
        journal.append("second", "", "", "", rows(["b"]))
    first = journal.entries["first"]
    whole = first.path.read_bytes()
    for size in range(first.start + first.length, len(whole)):
        for tail in (b"", bytes(len(whole))):
            first.path.write_bytes(whole[:size] + tail)
            assert Journal(tmp_path).entries == {"first": first}


def test_a_later_run_wins_and_is_seen_on_refresh(tmp_path):
    with closing(Journal(tmp_path)) as early, closing(Journal(tmp_path)) as late:
        early.append("star", "old", "", "", rows([]))
        late.append("star", "new", "", "", rows([]))
        late.append("other", "", "", "", rows([]))
        early.refresh()
    assert "other" in early.entries
    assert Journal(tmp_path).entries["star"].input_stamp == "new"
