import gzip
import io
import os
import pty
import signal
import subprocess
import sys

import polars as pl
import polars.testing
import pytest

import genoml_fast as gf

PROGRAM = [sys.executable, "-m", "genoml_fast"]


def assert_table(text, expected):
    found = pl.read_csv(io.StringIO(text), separator="\t", schema=expected.schema)
    assert len(found)
    pl.testing.assert_frame_equal(found, expected, rel_tol=1e-5)


@pytest.fixture
def inputs(example_motifs, example_genome):
    return example_motifs, example_genome


@pytest.fixture
def peaks(write):
    return write("peaks.bed", "".join(f"chr20_excerpt\t{n}000\t{n}900\n" for n in range(2, 60)))


def test_scan_matches_python_and_is_quiet_in_a_pipe(command, inputs):
    result = command("scan", *inputs, "-p", "1e-3", "--background", "0.3,0.2,0.2,0.3", "-m", "ctcf")
    motifs = [motif for motif in gf.read_motifs(inputs[0]) if motif.name == "CTCF"]
    assert_table(result.stdout, gf.scan(motifs, inputs[1], 1e-3, background=[0.3, 0.2, 0.2, 0.3]))
    assert result.stderr == ""


def test_verbose_states_settings_and_unreachable_motifs(command, inputs):
    log = command("scan", *inputs, "--verbose").stderr
    assert "MA0004.1 gets no hits; its smallest p is 0.000244" in log
    assert "pseudocount 0.1" in log


def test_standard_input_serves_several_passes(command, inputs):
    options = "--qvalues", "--background", "sequences"
    piped = command("scan", inputs[0], "-", *options, stdin=inputs[1].read_bytes())
    assert_table(piped.stdout, gf.scan(*inputs, qvalues=True, background="sequences"))
    assert "cannot reach the threshold" in piped.stderr


def test_output_file_and_closing_line(command, inputs, peaks, tmp_path):
    result = command("scan", *inputs, "--regions", peaks, "-o", "hits.parquet", "--threads", "2")
    hits = gf.scan(*inputs, regions=peaks)
    assert pl.read_parquet(tmp_path / "hits.parquet").equals(hits)
    assert f"{len(hits)} hits in hits.parquet (pvalue 0.0001, background A 0.25" in result.stderr


def test_matrix_and_enrich(command, inputs, peaks):
    found = command("matrix", *inputs, "--regions", peaks, "--value", "best").stdout
    assert_table(found, gf.Scanner(inputs[0]).table(inputs[1], peaks, value="best"))
    expected = gf.enrichment(inputs[0], gf.read_sequences(inputs[1], peaks), random_state=4)
    assert_table(command("enrich", *inputs, "--regions", peaks, "--seed", 4).stdout, expected)
    same = command("enrich", *inputs, "--regions", peaks, "--control-regions", peaks).stdout
    assert set(pl.read_csv(io.StringIO(same), separator="\t")["fold"]) == {1}


def test_variants(command, inputs, write):
    vcf = write("v.vcf", "chr20_excerpt\t21452\trs1\tG\tT,GAA\n")
    assert_table(command("variants", *inputs, vcf).stdout, gf.variant_effects(*inputs, vcf))


def test_convert_logo_and_info(command, example_motifs, tmp_path):
    converted = command("convert", example_motifs, "-m", "MA0004.1", "--format", "jaspar").stdout
    assert converted.split()[:10] == [">MA0004.1", "Arnt", "A", "[", "4", "19", "0", "0", "0", "0"]
    command("logo", example_motifs, "-m", "GATA1", "-o", "logo.png")
    assert (tmp_path / "logo.png").read_bytes().startswith(b"\x89PNG")
    assert f"genoml-fast {gf.__version__}\ninstruction set: " in command("info").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("motifs cut.fa.gz", "cut.fa.gz: the compressed file is truncated"),
        ("genome motifs", "genome: expected motifs, but found sequences"),
        ("motifs motifs", "motifs: expected FASTA"),
        ("cut.meme genome", "cut.meme, line"),
        ("motifs absent.fa", "absent.fa: No such file"),
        ("motifs .", ".: Is a directory"),
        ("motifs genome --regions motifs", "motifs, line"),
        ("motifs genome --priors genome", "genome, line"),
        ("motifs genome -p 2", "pvalue must be"),
        ("motifs genome -p x", "'x' is not a valid float"),
        ("motifs genome -m absent", "no motif has the id or name 'absent'"),
        ("motifs genome -o absent/out.bed", "absent/out.bed: No such file"),
        ("motifs genome -o genome", "would overwrite an input"),
    ],
)
def test_a_failure_is_one_line_and_no_file(command, inputs, write, tmp_path, arguments, message):
    motifs, genome = (path.read_bytes() for path in inputs)
    contents = {
        "motifs": motifs,
        "genome": genome,
        "cut.fa.gz": genome[:-99],
        "cut.meme": motifs[:900],
    }
    for name, content in contents.items():
        write(name, content)
    result = command("scan", "-o", "out.bed", *arguments.split(), check=False)
    assert result.returncode != 0
    assert len(result.stderr.splitlines()) == 1
    assert message in result.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == contents


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("name", ["out.bed", "out.parquet"])
def test_an_interrupted_scan_leaves_no_file(inputs, tmp_path, number, name):
    letters = gzip.decompress(inputs[1].read_bytes())
    line = [*PROGRAM, "scan", inputs[0], "-", "-o", tmp_path / name]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(letters * 40)  # returns once most of it has been read
        process.stdin.flush()
        process.send_signal(number)
        process.stdin.close()  # as when the signal reaches a whole pipeline
        assert process.wait(60) == 128 + number
        assert process.stderr.read().strip() == b""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["tsv", "parquet"])
def test_a_closed_pipe_is_not_reported(inputs, format):
    line = [*PROGRAM, "scan", *inputs, "-p", "0.1", "--format", format]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("format", ["tsv", "parquet"])
def test_a_full_disk(command, inputs, format):
    result = command("scan", *inputs, "-o", "/dev/full", "--format", format, check=False)
    assert result.stderr == "genoml-fast: error: /dev/full: No space left on device\n"


def test_a_terminal_gets_a_progress_bar(inputs, tmp_path):
    ours, theirs = pty.openpty()
    line = [*PROGRAM, "scan", *inputs, "-o", tmp_path / "out.bed"]
    subprocess.run(line, stderr=theirs, check=True, env={**os.environ, "TERM": "xterm"})
    assert b"100%" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("arguments", "unused"), [("--help", ["numpy"]), ("scan {} {}", ["polars", "scipy", "sklearn"])]
)
def test_start_up_imports_only_what_is_used(inputs, arguments, unused):
    line = [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments.format(*inputs).split()]
    log = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & set(unused)
