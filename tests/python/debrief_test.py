"""Tests the module on real recordings. The environment gives COMMAND, SUBJECT and SOURCE_DIR."""

import csv
import importlib.util
import io
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import debrief
import numpy as np
import pandas as pd

SOURCES = Path(os.environ["SOURCE_DIR"])
SUBJECT = os.environ["SUBJECT"]
TABLES = ("operations", "dependencies", "regions", "kinds", "findings")
WIDTH = 70
ODD_NAME = '=odd,"\ufffd'


def command(*arguments, check=True):
    return subprocess.run([os.environ["COMMAND"], *arguments], capture_output=True, check=check, timeout=120)


def setUpModule():
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    os.chdir(scratch.name)
    command("run", "-o", "two.debrief", "--", "sh", "-c", '"$0" && "$0"', SUBJECT)
    command("run", "-o", "sampled.debrief", "--sample", "2", "--", SUBJECT)
    command("run", "-o", "run.debrief", "--", SUBJECT)


def load(path="run.debrief", **options):
    """Without the warnings, of which a loaded machine can cause some."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", debrief.RecordingWarning)
        return debrief.load(path, **options)


def row_named(table, name):
    index = list(table["name"]).index(name)
    return {heading: column[index] for heading, column in table.items()}


def plain(value):
    """A cell as the report's JSON has it."""
    if isinstance(value, np.timedelta64):
        return None if np.isnat(value) else int(value.astype(np.int64))
    return None if isinstance(value, str) and not value else value


def agrees(cell, value):
    """Whether a cell of a CSV file holds the same as one of a column."""
    if isinstance(value, str):
        return cell in (value, "'" + value)
    if isinstance(value, np.uint64):
        return int(cell or "0", 16) == int(value)
    value = plain(value)
    if value is None or value != value:
        return cell == ""
    return (float(cell) if isinstance(value, float) else int(cell)) == value


class Tables(unittest.TestCase):
    def test_dependencies_lead_through_a_wide_merge(self):
        profile = load()
        names, events = profile.operations["name"], profile.operations["event"]
        pairs = list(zip(profile.dependencies["before"], profile.dependencies["after"], strict=True))
        self.assertEqual(len(pairs), WIDTH * WIDTH)
        self.assertEqual(set(pairs), set(itertools.product(events[names == "first"], events[names == "second"])))

    def test_an_operation_that_never_ran_has_no_times(self):
        operations = load().operations
        poisoned, failing = row_named(operations, "poisoned"), row_named(operations, "failing")
        self.assertTrue(np.isnat(poisoned["start_ns"]) and np.isnat(poisoned["blocked_ns"]))
        self.assertFalse(np.isnat(poisoned["create_ns"]))
        self.assertEqual((poisoned["track"], poisoned["cause"]), ("", failing["event"]))
        self.assertIn("no luck", failing["failure"])

    def test_tags_keep_their_values(self):
        operations = load().operations
        odd, failing = row_named(operations, ODD_NAME), row_named(operations, "failing")
        self.assertEqual((odd["tag key"], failing["tag key"]), (2**63 - 1, 7))
        self.assertIsNone(row_named(operations, "first")["tag key"])
        self.assertEqual((odd["tag mixed"], failing["tag mixed"]), ("text", "-5"))
        self.assertTrue(np.isnan(odd["tag i"]))
        self.assertEqual(sorted(operations["tag i"][operations["name"] == "first"]), list(range(WIDTH)))

    def test_regions_have_their_paths(self):
        regions = load().regions
        inner, outer = row_named(regions, "inner"), row_named(regions, "outer")
        self.assertEqual((inner["path"], inner["task"]), ("outer > inner", ODD_NAME))
        self.assertTrue(outer["start_ns"] <= inner["start_ns"] <= inner["end_ns"] <= outer["end_ns"])

    def test_ids_are_unique_over_processes(self):
        profile = load("two.debrief")
        events = profile.operations["event"]
        self.assertEqual(len(set(events)), 2 * len(load().operations["event"]))
        self.assertLess(len(set(profile.operations["local_event"])), len(events))
        self.assertEqual(len(profile.dependencies["before"]), 2 * WIDTH * WIDTH)
        for ids in (profile.dependencies["before"], profile.dependencies["after"], profile.operations["cause"]):
            self.assertTrue(np.isin(ids[ids != 0], events).all())

    def test_kinds_and_findings_are_those_of_the_report(self):
        profile = load()
        report = json.loads(command("report", "run.debrief", "--json").stdout)
        self.assertEqual(profile.elapsed_ns, report["elapsed_ns"])
        for name in ("kinds", "findings"):
            table = getattr(profile, name)
            for row in report[name]:
                self.assertEqual(set(table), set(row) - {"histogram"})
            for heading, column in table.items():
                self.assertEqual([plain(value) for value in column], [row[heading] for row in report[name]])

    def test_the_csv_export_has_the_same_tables(self):
        kept = sorted(str(path) for path in SOURCES.glob("tests/kept/*.debrief"))
        for path, name in itertools.product(["two.debrief", *kept], TABLES):
            text = command("export", path, "-f", "csv", "--table", name, "-o", "-").stdout.decode()
            headings, *rows = csv.reader(io.StringIO(text, newline=""))
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", debrief.RecordingWarning)
                table = getattr(load(path), name)
            self.assertEqual(headings, list(table))
            for index, heading in enumerate(headings):
                for row, value in zip(rows, table[heading], strict=True):
                    self.assertTrue(agrees(row[index], value), (path, name, heading, row[index], value))

    def test_kinds_are_not_exported_for_a_part_of_the_run(self):
        result = command("export", "run.debrief", "-f", "csv", "--table", "kinds", "--from", "1ms", check=False)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(b"whole run", result.stderr)


class Frames(unittest.TestCase):
    def test_pandas_rounds_nothing(self):
        profile = load("two.debrief")
        frame = pd.DataFrame(profile.operations)
        self.assertEqual(frame["cause"].dtype, np.uint64)
        self.assertEqual(frame["event"].tolist(), profile.operations["event"].tolist())
        self.assertEqual(frame["start_ns"].dtype, np.dtype("timedelta64[ns]"))
        self.assertEqual(frame["name"][frame["start_ns"].isna()].tolist(), ["poisoned"] * 2)
        joined = pd.DataFrame(profile.dependencies).merge(frame, left_on="before", right_on="event")
        self.assertEqual(joined["name"].tolist(), ["first"] * (2 * WIDTH * WIDTH))
        for name in TABLES:
            self.assertEqual(list(pd.DataFrame(getattr(profile, name))), list(getattr(profile, name)))

    if importlib.util.find_spec("polars"):  # python_test.sh reports it if no Python has it.

        def test_polars_rounds_nothing(self):
            import polars as pl

            profile = load("two.debrief")
            frame = pl.DataFrame(profile.operations)
            self.assertEqual(frame["event"].to_list(), profile.operations["event"].tolist())
            self.assertEqual((frame["cause"].dtype, frame["start_ns"].dtype), (pl.UInt64, pl.Duration("ns")))
            self.assertEqual(frame.filter(pl.col("start_ns").is_null())["name"].to_list(), ["poisoned"] * 2)
            self.assertEqual(frame["end_ns"].cast(pl.Int64).to_list(), list(map(plain, profile.operations["end_ns"])))
            for each, name in itertools.product([profile, load(SOURCES / "tests/kept/format-1.debrief")], TABLES):
                schema = pl.DataFrame(getattr(each, name)).schema
                self.assertLessEqual({heading for heading in schema if schema[heading] == pl.Object}, {"tag key"})

    def test_the_examples_of_the_manual_run(self):
        blocks = re.findall(r"```python\n(.*?)```", (SOURCES / "docs/python.md").read_text(), re.DOTALL)
        program = "\n".join(blocks).replace('"solve"', '"first"')
        result = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True, timeout=120)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("second", result.stdout)


class Predictions(unittest.TestCase):
    def test_they_are_those_of_the_command(self):
        printed = command("predict", "run.debrief", "--cpus", "8", "--faster", "first=2", "--json").stdout
        prediction = load().predict(cpus=np.int64(8), faster={"first": 2})
        for name, value in vars(prediction).items():
            self.assertEqual(list(value) if name == "assumptions" else value, json.loads(printed)[name])
        self.assertEqual(load().predict().cpus, 2)

    def test_a_tag_splits_kinds(self):
        profile = load(by="i")
        self.assertIn("first, i = 3", profile.kinds["name"])
        printed = command("predict", "run.debrief", "--by", "i", "--faster", "first=2", "--json").stdout
        self.assertEqual(profile.predict(faster={"first": 2}).predicted_ns, json.loads(printed)["predicted_ns"])
        with self.assertRaisesRegex(debrief.UsageError, 'tag "j"'):
            load(by="j")

    def test_a_scenario_that_makes_no_sense_is_refused(self):
        profile = load()
        for cpus in (0, -1, 2**32 - 1, 2**40):
            self.assertRaises(debrief.UsageError, profile.predict, cpus=cpus)
        for factor in (0, -1, float("nan")):
            self.assertRaises(debrief.UsageError, profile.predict, faster={"first": factor})
        with self.assertRaisesRegex(debrief.UsageError, 'named "frist"'):
            profile.predict(faster={"frist": 2})

    def test_a_sample_claims_no_path(self):
        with self.assertWarns(debrief.RecordingWarning):
            profile = debrief.load("sampled.debrief")
        with self.assertWarnsRegex(debrief.RecordingWarning, "all the dependencies"):
            self.assertTrue(np.isin(profile.dependencies["before"], profile.operations["event"]).all())
        self.assertTrue(np.isnan(profile.operations["critical"]).all())
        self.assertRaisesRegex(debrief.UsageError, "sample", profile.predict)


class Input(unittest.TestCase):
    def test_a_response_is_decoded(self):
        data = Path("response.bin").read_bytes()
        response = debrief.decode(data)
        row = row_named(load().operations, ODD_NAME)
        self.assertEqual(response["OperationFinishEvent"]["finish_event"], int(row["event"]))
        self.assertEqual(response["OperationIdentity"]["name"], ODD_NAME)
        timeline = response["OperationTimeline"]
        self.assertEqual(timeline["end_time"] - timeline["start_time"], plain(row["end_ns"] - row["start_ns"]))
        self.assertEqual(response["user_data"], b"payload")
        self.assertEqual(len(response["absent"]), 1)
        self.assertEqual(debrief.decode(memoryview(b"x" + data)[1:]), response)
        for damaged in (b"", data[:-8], b"\xff" * 64):
            self.assertRaises(debrief.DecodeError, debrief.decode, damaged)

    def test_errors_have_the_message_of_the_library(self):
        for path, error in (("missing", debrief.UsageError), ("response.bin", debrief.DecodeError)):
            with self.assertRaises(error) as raised:
                debrief.load(path)
            self.assertIn(str(raised.exception), command("report", path, check=False).stderr.decode())
        for path in (b"missing\xff", "run.debrief\0", "."):
            self.assertRaises(debrief.Error, debrief.load, path)

    def test_a_cut_recording_gives_a_warning(self):
        Path("cut \udcff").write_bytes(Path("run.debrief").read_bytes()[:-10])
        with self.assertWarnsRegex(debrief.RecordingWarning, "incomplete"):
            profile = debrief.load(Path("cut \udcff"))
        self.assertEqual(len({len(column) for column in profile.operations.values()}), 1)


class CountedResult(unittest.TextTestResult):
    """Prints the lines that `./dev test` counts."""

    def startTest(self, test):
        print(f"case started: {test.id()}", flush=True)
        super().startTest(test)

    def addSuccess(self, test):
        print(f"case passed: {test.id()}", flush=True)


if __name__ == "__main__":
    unittest.main(testRunner=unittest.TextTestRunner(resultclass=CountedResult, verbosity=0))
