"""Every kind of trace file, sound and damaged, read through `summary` and `timeline`."""

import csv
import gzip
import json
import random
import sqlite3
import subprocess

import pytest
from harness import FIXTURES, PROGRAM, answer, run

KIND = "CUPTI_ACTIVITY_KIND_"
EPOCH = 1_650_000_000 * 10**9


def operations(*inputs, **options):
    return list(
        csv.DictReader(run("timeline", *inputs, "--format", "csv", **options).stdout.splitlines())
    )


def counts(report):
    trace = report["trace"]
    return trace["kernels"], trace["nccl_kernels"], trace["memcpys"], trace["memsets"]


def warnings(report):
    return " ".join(report["warnings"])


def make_database(path, tables):
    """Each table is a list of rows, and each row a dict."""
    with sqlite3.connect(path) as database:
        for name, rows in tables.items():
            columns = list(rows[0])
            database.execute(f"CREATE TABLE {name} ({', '.join(f'[{c}]' for c in columns)})")
            marks = ", ".join("?" * len(columns))
            database.executemany(
                f"INSERT INTO {name} VALUES ({marks})", [list(r.values()) for r in rows]
            )
    database.close()
    return path


def work(start, end, correlation, **more):
    return {
        "start": start,
        "end": end,
        "deviceId": 0,
        "streamId": 7,
        "correlationId": correlation,
        **more,
    }


def nvprof_tables(clock_error=0, kernel_table="CONCURRENT_KERNEL", kernels=2):
    gpu = EPOCH + clock_error
    return {
        "StringTable": [
            {"_id_": 1, "value": "_Z3addPf"},
            {"_id_": 2, "value": "_Z13ncclAllReducePv"},
        ],
        KIND + kernel_table: [
            work(gpu + 10_000 * i + 5_000, gpu + 10_000 * i + 9_000, i + 1, name=1 + i % 2)
            for i in range(kernels)
        ],
        KIND + "MEMCPY": [
            work(gpu + 1, gpu + 900, 0, bytes=4096, copyKind=1, srcKind=1, dstKind=3)
        ],
        KIND + "RUNTIME": [
            {"cbid": 211, "start": EPOCH + 5_000, "end": EPOCH + 6_000, "correlationId": 1},
            {"cbid": 211, "start": EPOCH + 7_000, "end": EPOCH + 8_000, "correlationId": 2},
        ],
    }


@pytest.mark.parametrize("table", ["CONCURRENT_KERNEL", "KERNEL"])
def test_nvprof_database(tmp_path, table):
    path = make_database(tmp_path / "odd name?#%.prof", nvprof_tables(kernel_table=table))
    assert counts(answer("summary", path)) == (2, 1, 1, 0)
    names = [row["name"] for row in operations("-", stdin=gzip.compress(path.read_bytes()))]
    assert names == ["Memcpy HtoD (Pageable -> Device)", "add", "ncclAllReduce"]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("error", [361 * 10**9, -3 * 10**9])
def test_nvprof_gpu_clock_is_corrected(tmp_path, error):
    path = make_database(tmp_path / "run.nvvp", nvprof_tables(clock_error=error))
    last = operations(path)[-1]
    assert float(last["start_s"]) - float(last["launch_s"]) == pytest.approx(8e-6)
    assert "clock" in warnings(answer("summary", path))


def test_nvprof_rows_without_times_are_counted_but_not_timed(tmp_path):
    tables = nvprof_tables()
    tables[KIND + "CONCURRENT_KERNEL"].append(work(0, 0, 9, name=2))
    report = answer("summary", make_database(tmp_path / "run.nvvp", tables))
    assert counts(report) == (3, 2, 1, 0)
    assert report["trace"]["span_s"] < 1e-3
    assert "valid timestamps" in warnings(report)


def test_nvprof_peer_copies_and_markers(tmp_path):
    tables = nvprof_tables()
    tables[KIND + "MEMCPY2"] = [
        work(EPOCH + 10, EPOCH + 20, 0, bytes=8, copyKind=10, srcDeviceId=0, dstDeviceId=3)
    ]
    tables["StringTable"].append({"_id_": 3, "value": "forward"})
    tables[KIND + "MARKER"] = [
        {"flags": 2, "timestamp": EPOCH, "id": 1, "name": 3},
        {"flags": 4, "timestamp": EPOCH + 9_000, "id": 1, "name": 0},
    ]
    events = answer("timeline", make_database(tmp_path / "run.nvvp", tables))["traceEvents"]
    assert [e["dur"] for e in events if e["name"] == "forward"] == [9]
    assert [e["args"]["to GPU"] for e in events if "PtoP" in e["name"]] == [3]


def nsys_tables():
    first, second = 100 << 24, 200 << 24
    return {
        "StringIds": [
            {"id": 1, "value": "void scale<float>(float *)"},
            {"id": 2, "value": "cudaLaunchKernel_v7000"},
            {"id": 3, "value": "TOKEN=hunter2"},
        ],
        "TARGET_INFO_SYSTEM_ENV": [{"name": "UserName", "value": "hunter2"}],
        KIND + "KERNEL": [
            work(5_000, 6_000, 1, globalPid=first, demangledName=1),
            work(7_000, 8_000, 1, globalPid=second, demangledName=1),
        ],
        KIND + "MEMCPY": [
            work(9_000, 9_500, 2, globalPid=first, bytes=64, copyKind=1, srcKind=1, dstKind=2)
        ],
        KIND + "RUNTIME": [
            {"start": 1_000, "end": 1_500, "globalTid": first + 1, "correlationId": 1, "nameId": 2},
            {
                "start": 3_000,
                "end": 3_500,
                "globalTid": second + 1,
                "correlationId": 1,
                "nameId": 2,
            },
        ],
        "NVTX_EVENTS": [
            {"start": 1_000, "end": 2_000, "globalTid": first + 1, "text": "aten::mul, op_id = 5"}
        ],
    }


def test_nsys_keeps_processes_apart_and_their_environment_out(tmp_path):
    path = make_database(tmp_path / "run.sqlite", nsys_tables())
    assert answer("summary", path)["trace"]["devices"] == 2
    assert [(row["process"], row["name"], row["launch_s"]) for row in operations(path)] == [
        ("1", "scale", "0.000000000"),
        ("1", "Memcpy HtoD (Pinned -> Device)", ""),
        ("2", "scale", "0.000002000"),
    ]
    exported = run("timeline", path, "--json").stdout
    assert '"aten::mul"' in exported
    assert "hunter2" not in exported + run("summary", path, "--json").stdout


def test_nsys_report_gives_the_export_command_unless_the_export_is_there(tmp_path):
    report = tmp_path / "run.nsys-rep"
    report.write_bytes(b"NVIDIA Tegra Profiler Report 2024@5@1\n\0\1\2")
    assert f"nsys export --type sqlite {report}" in run("summary", report, status=2).stderr
    make_database(tmp_path / "run.sqlite", nsys_tables())
    assert counts(answer("summary", tmp_path))[0] == 2


def test_a_database_that_is_cut_off_gives_what_it_holds(tmp_path):
    path = make_database(tmp_path / "run.nvvp", nvprof_tables(kernels=3000))
    path.write_bytes(path.read_bytes()[:60_000])
    report = answer("summary", path)
    assert 500 < counts(report)[0] < 3000
    assert "cut off" in warnings(report)


def test_views_and_generated_columns_are_not_run(tmp_path):
    path = make_database(tmp_path / "run.nvvp", nvprof_tables())
    with sqlite3.connect(path) as database:
        database.execute(
            f"CREATE VIEW {KIND}KERNEL AS WITH RECURSIVE endless(start, end) AS "
            "(SELECT 1, 2 UNION ALL SELECT start, end FROM endless) SELECT * FROM endless"
        )
        database.execute(
            f"CREATE TABLE {KIND}MEMSET (start, end, bytes AS (length(zeroblob(999))))"
        )
        database.execute(f"INSERT INTO {KIND}MEMSET VALUES ({EPOCH + 50_000}, {EPOCH + 50_001})")
    database.close()
    rows = operations(path)
    assert len(rows) == 4
    assert (rows[-1]["kind"], rows[-1]["bytes"]) == ("memset", "")


def test_damaged_databases_are_answered_or_refused_by_name(tmp_path):
    sound = make_database(tmp_path / "sound.nvvp", nvprof_tables(kernels=400)).read_bytes()
    chance = random.Random(1)
    for _ in range(40):
        damaged = bytearray(sound)
        for _ in range(60):
            damaged[chance.randrange(16, len(damaged))] = chance.randrange(256)
        done = subprocess.run(
            [PROGRAM, "summary", "-"], input=damaged, capture_output=True, timeout=120, check=False
        )
        assert done.returncode == 0 or (done.returncode == 2 and b"standard input" in done.stderr)


def test_another_program_s_database_is_refused(tmp_path):
    path = make_database(tmp_path / "mlflow.db", {"runs": [{"id": 1}]})
    assert "mlflow.db" in run("summary", path, status=2).stderr


ROWS = """\
1.00000s 10.000us - - - - - 1.0000KB 97.656MB/s GeForce GTX 960 1 7 [CUDA memcpy HtoD]
1.00010s 2.5000ms (4 1 1) (32 1 1) 8 0B 0B - - GeForce GTX 960 1 7 add(float*, int[2]) [112]
"""
HEADER = (
    "Start Duration Grid Size Block Size Regs* SSMem* DSMem* Size Throughput "
    "Device Context Stream Name\n"
)


@pytest.mark.parametrize("header", [HEADER, ""])
def test_nvprof_text_with_or_without_its_header(header):
    rows = operations("-", stdin="It prints:\n" + header + ROWS)
    assert [(r["stream"], r["name"], r["duration_s"], r["bytes"]) for r in rows] == [
        ("7", "[CUDA memcpy HtoD]", "0.000010000", "1024"),
        ("7", "add", "0.002500000", ""),
    ]


def test_nvprof_text_of_two_processes_and_a_cut_row():
    log = "".join(f"=={pid}== Profiling result:\n{HEADER}{ROWS}loss 0.1\n" for pid in (11, 12))
    report = answer("summary", "-", stdin=log + "1.00270s 2.5000ms (4 1")
    assert (report["trace"]["devices"], counts(report)) == (2, (2, 0, 2, 0))
    assert "cut" in warnings(report)


def test_nvprof_text_with_host_calls_and_normalized_units():
    log = HEADER + (
        "ms ms KB KB MB GB/s\n"
        "1.000000 0.020000 - - - - - - - - - - cudaLaunchKernel (add(float*) [5])\n"
        "1.500000 0.250000 (4 1 1) (32 1 1) 8 0.00 0.00 - - Tesla K80 (3) 1 7 add(float*) [5]\n"
        "2.000000 1.000000 - - - - - 2.000000 1.953125 Tesla K80 (3) 1 7 [CUDA memcpy DtoH]\n"
    )
    kernel, copy = operations("-", stdin=log)
    assert (kernel["gpu"], kernel["start_s"], kernel["launch_s"]) == (
        "3",
        "0.000500000",
        "0.000000000",
    )
    assert copy["bytes"] == str(2 << 20)


@pytest.mark.parametrize(
    ("table", "size"),
    [
        (
            '"Start","Duration","Grid X","Size","Device","Context","Stream","Name"\n'
            "s,ms,,MB,,,,\n"
            '1.000000,0.500000,,4.000000,"Tesla T4 (1)","1","7","[CUDA memcpy HtoD]"\n',
            4 * 2**20,
        ),
        (
            "Processing [run.sqlite] with [cuda_gpu_trace.py]...\n"
            "Start (ns),Duration (ns),CorrId,Bytes (MB),Device,Ctx,GreenCtx,Strm,Name\n"
            "1000,500000,3,4.000,Tesla T4 (1),1,,7,[CUDA memcpy Host-to-Device]\n",
            4 * 10**6,
        ),
        (
            " Start (ns)  Duration (ns)  CorrId  GrdX  Bytes (byte)     Device     Strm   Name\n"
            " ----------  -------------  ------  ----  ------------  ------------  ----  ------\n"
            "      1,000        500,000       3               4,096  Tesla T4 (1)     7  "
            "[CUDA memcpy Host-to-Device]\n",
            4096,
        ),
    ],
    ids=["nvprof", "nsys", "nsys in columns"],
)
def test_tables_with_titled_columns_have_their_own_units(table, size):
    (row,) = operations("-", stdin=table)
    assert (row["gpu"], row["kind"], row["duration_s"], row["bytes"]) == (
        "1",
        "copy",
        "0.000500000",
        str(size),
    )


SUMMARIES = {
    "nvprof": """\
==5== Profiling result:
 Type Time(%) Time Calls Avg Min Max Name
 GPU activities: 90.00% 9.0000ms 30 300.00us 1.0us 1.0ms cuda_flux(int)
   10.00% 1.0000ms 2 500.00us 1.0us 1.0ms [CUDA memcpy HtoD]
 API calls: 100.00% 1.0000s 30 1.0us 1.0us 1.0s cudaLaunchKernel
==5== NVTX result:
 Type Time(%) Time Calls Avg Min Max Name
 Range: 100.00% 1.0000s 1 1.0s 1.0s 1.0s forward
 GPU activities: 100.00% 9.0000ms 30 300.00us 1.0us 1.0ms cuda_flux(int)
""",
    "early nvprof": """\
Time(%) Time Calls Avg Min Max Name
 90.00% 9.0000ms 30 300.00us 1.0us 1.0ms cuda_flux(int)
 10.00% 1.0000ms 2 500.00us 1.0us 1.0ms [CUDA memcpy HtoD]
==5== API calls:
Time(%) Time Calls Avg Min Max Name
100.00% 1.0000s 30 1.0us 1.0us 1.0s cudaLaunch
""",
    "nvprof CSV": """\
"Type","Time(%)","Time","Calls","Avg","Min","Max","Name"
,%,ms,,us,us,ms,
"GPU activities",90.0,9.000000,30,300.0,1.0,1.0,"flux(int, int)"
"GPU activities",10.0,1.000000,2,500.0,1.0,1.0,"[CUDA memcpy HtoD]"
"API calls",100.0,1000.000000,30,1.0,1.0,1.0,"cudaLaunchKernel"
""",
    "nsys": """\
 Time (%) Total Time (ns) Num Calls Avg (ns) Med (ns) Min (ns) Max (ns) StdDev (ns) Name
 100.0 1,000,000 30 100.0 100.0 1 900 10.0 poll
 Time (%) Total Time (ns) Instances Avg (ns) Med (ns) Min (ns) Max (ns) StdDev (ns) Name
 -------- --------------- --------- -------- -------- -------- -------- ----------- ----
 100.0 9,000,000 30 100.0 100.0 1 900 10.0 flux(int)
 Time (%) Total Time (ns) Count Avg (ns) Med (ns) Min (ns) Max (ns) StdDev (ns) Operation
 100.0 1,000,000 2 100.0 100.0 1 900 10.0 [CUDA memcpy Host-to-Device]
 Total (MB) Count Avg (MB) Med (MB) Min (MB) Max (MB) StdDev (MB) Operation
 8.000 2 4.000 4.000 4.000 4.000 0.000 [CUDA memcpy Host-to-Device]
""",
}


@pytest.mark.parametrize("kind", SUMMARIES)
def test_summaries_count_each_kernel_once_and_have_no_timeline(kind):
    assert counts(answer("summary", "-", stdin=SUMMARIES[kind])) == (30, 0, 2, 0)
    assert "no timeline" in run("timeline", "-", stdin=SUMMARIES[kind], status=2).stderr


def kineto(*events, **top):
    return json.dumps({**top, "traceEvents": [{"ph": "X", "ts": 5, "dur": 1, **e} for e in events]})


def test_kineto_of_2021_and_of_rocm():
    trace = kineto(
        {"cat": "Kernel", "name": "old", "pid": 2, "tid": "stream 9"},
        {
            "cat": "cuda_runtime",
            "name": "hipMemcpyWithStream",
            "args": {"correlation": 1, "size": 2560},
        },
        {
            "cat": "gpu_memcpy",
            "name": "Memcpy HtoD (Host -> Device)",
            "pid": 2,
            "tid": 0,
            "args": {"correlation": 1},
        },
    )
    assert [(r["gpu"], r["stream"], r["bytes"]) for r in operations("-", stdin=trace)] == [
        ("2", "9", ""),
        ("2", "0", "2560"),
    ]


def test_kineto_after_a_byte_order_mark_and_a_long_preamble():
    groups = {"rank": 3, "pg_config": [{"ranks": list(range(20_000))}]}
    trace = kineto({"cat": "kernel", "name": "k"}, distributedInfo=groups)
    assert [row["rank"] for row in operations("-", stdin="\ufeff" + trace)] == ["3"]


def planted_text():
    return gzip.decompress((FIXTURES / "planted/gpt-healthy.json.gz").read_bytes())


def test_kineto_reads_alike_when_another_program_rewrote_it():
    rewritten = json.dumps(json.loads(planted_text()), sort_keys=True, separators=(",", ":"))
    assert counts(answer("summary", "-", stdin=rewritten)) == counts(
        answer("summary", "-", stdin=planted_text())
    )


@pytest.mark.parametrize("packed", [False, True])
def test_kineto_that_is_cut_off_gives_what_it_holds(packed):
    whole = gzip.compress(planted_text()) if packed else planted_text()
    report = answer("summary", "-", stdin=whole[: len(whole) * 3 // 4])
    assert 0 < counts(report)[0] < counts(answer("summary", "-", stdin=whole))[0]
    assert "cut off" in warnings(report)


@pytest.mark.parametrize("category", [b"kernel", b"cpu_op", b"ac2g"])
def test_one_unescaped_quote_costs_at_most_its_event(category):
    start = b'"cat": "%s", "name": "' % category
    report = answer("summary", "-", stdin=planted_text().replace(start, start + b'say "x', 1))
    assert counts(report)[0] == 1320 - (category == b"kernel")
    assert "malformed" in warnings(report)


def test_other_chrome_traces_and_later_recordings_are_refused():
    assert (
        "PyTorch" in run("summary", "-", stdin=kineto({"cat": "v8", "name": "x"}), status=2).stderr
    )
    assert (
        "later logscope"
        in run("summary", "-", stdin=kineto(logscope={"format_version": 2}), status=2).stderr
    )
