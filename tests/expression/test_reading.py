import gzip

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_matrix

import genoml_fast as gf
from genoml_fast._numbers import split_numbers
from genoml_fast.errors import InputWarning
from genoml_fast.expression import Expression, read_expression, read_gene_lists
from genoml_fast.expression.scales import usual_transform

MATRIX = "gene,001,002,010\nTP53,1.5,2,-3\nNA,4,,6e1\n"
TABLE = "sample,status\n010,c\n001,a\n002,b\n"
TABS = MATRIX.replace(",", "\t")
GEO = """!Series_title\t"A study"

!Sample_title\t"x"\t"y"\t"z"
!Sample_geo_accession\t"001"\t"002"\t"010"
!Sample_characteristics_ch1\t"age: 7"\t"status: b"\t"age: 9"
!Sample_characteristics_ch1\t"status: a"\t""\t"status: c"
!series_matrix_table_begin
"ID_REF"\t"001"\t"002"\t"010"
"TP53"\t1.5\t2\t-3
"NA"\t4\tnull\t60
!series_matrix_table_end
"""
GCT3 = """#1.3
2\t3\t1\t1
id\tentrez\t001\t002\t010
status\tna\ta\tb\tc
TP53\t7157\t1.5\t2\t-3
NA\t1\t4\tNaN\t60
"""
SAVED = {
    "plain": MATRIX,
    "tabs": TABS,
    "gzip": gzip.compress(TABS.encode()),
    "windows": "\ufeff" + MATRIX.replace("\n", "\r\n"),
    "decimal commas": "sep=;\n" + MATRIX.replace(",", ";").replace(".", ","),
    "titles": "My data, 2024\nsecond try,,,\n,,,\n" + MATRIX + ",,,\n\n",
    "empty columns": MATRIX.replace("\n", ",,\n"),
    "padded": MATRIX.replace(",", " , "),
    "write.table": '"001" "002" "010"\n"TP53" 1.5 2 -3\n"NA" 4 NA 60\n',
    "write.csv": '"","001","002","010"\n"TP53",1.5,2,-3\n"NA",4,NA,60\n',
    "row numbers": ",gene,001,002,010\n0,TP53,1.5,2,-3\n1,NA,4,#N/A,60\n",
    "notes": '# x\n#gene,n,001,002,010,Length\nTP53,"a, ""b""",1.5,2,\u22123,9\nNA,c,4,,+60,7\n',
    "names last": "001,002,010,gene\n1.5,2,-3,TP53\n4,,60,NA\n",
    "line break": 'gene,n,001,002,010\nTP53,"a\n\nb",1.5,2,-3\nNA,5" c,4,,60\n',
    "samples in rows": "id,TP53,NA\n001,1.5,4\n002,2,\n010,-3,60",
    "gct": "#1.2\n2\t3\nName\tDescription\t001\t002\t010\nTP53\t1\t1.5\t2\t-3\nNA\t2\t4\t\t60\n",
    "gct 1.3": GCT3,
    "geo": GEO,
}


def check(data):
    assert (data.sample_names, data.genes) == (["001", "002", "010"], ["TP53", "NA"])
    np.testing.assert_array_equal(data.X, [[1.5, 4], [2, np.nan], [-3, 60]])
    assert data.labels("Status").tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("how", SAVED)
def test_a_matrix_however_it_was_saved(how, write):
    check(read_expression(write("matrix", SAVED[how]), write("table", TABLE)))


@pytest.mark.parametrize(
    "table",
    [
        "Our patients\n\n" + TABLE.replace(",", "\t"),
        '"status"\n"010" "c"\n"001" "a"\n"002" "b"\n',
        "n;status;array\n1;c;010\n2;a;001\n3;b;002\n;;\n",
        {"id": ["010", "001", "002"], "status": list("cab")},
        pl.DataFrame({"id": ["010", "001", "002"], "status": list("cab")}),
        pd.DataFrame({"status": list("cab")}, ["010", "001", "002"]),
    ],
)
def test_a_table_however_it_was_saved(table, write):
    check(
        read_expression(
            write("matrix", MATRIX), write("table", table) if isinstance(table, str) else table
        )
    )


@pytest.mark.parametrize(
    "text", [GEO, GCT3, "sample,TP53,status,NA\n001,1.5,a,4\n002,2,b,\n010,-3,c,60\n"]
)
def test_a_matrix_that_describes_its_samples(text, write):
    check(read_expression(write("matrix", text)))


def test_objects_and_files_of_them(write, tmp_path):
    table = write("table", TABLE)
    data = read_expression(write("matrix", MATRIX), table)
    frame = pd.DataFrame(data.X, data.sample_names, data.genes)
    cells = anndata.AnnData(
        csr_matrix(data.X), pd.DataFrame({"status": list("abc")}, frame.index), frame.T[[]]
    )
    cells.write_h5ad(tmp_path / "own.h5ad")
    for own in (cells, tmp_path / "own.h5ad"):
        check(read_expression(own))
    for own in (frame, frame.T, frame.T.reset_index(), pl.read_csv(MATRIX.encode())):
        check(read_expression(own, table))
    for name in ("own.csv", "own.tsv.gz", "own.parquet"):
        data.write(tmp_path / name)
        check(read_expression(tmp_path / name, table))


def test_numbers_are_read_to_the_last_bit(rng):
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-25, 25, 3000)
    texts = [format(own, str(rng.choice([".17g", ".4f", ".15g", ".18f", ".0f"]))) for own in values]
    found = np.empty(3000)
    assert split_numbers(",".join(texts).encode(), ord(","), np.zeros(3000, np.uint8), found) == []
    assert found.tolist() == list(map(float, texts))


@pytest.mark.parametrize(
    ("matrix", "table", "message"),
    [
        (MATRIX.replace("002", "001"), TABLE, "more than one sample named '001'"),
        (MATRIX, TABLE + "001,b\n", "more than one row for the samples '001'"),
        (MATRIX, TABLE.replace("002", "003"), "lacks 1 of the samples in .*'002'.*'003'"),
        (MATRIX, TABLE.replace("\n00", "\n").replace("\n0", "\n"), "is '001' the same as '1'"),
        (MATRIX.replace(",0", ",X0"), TABLE, "is 'X001' the same as '001'"),
        (TABLE, MATRIX, "swapped"),
        (
            MATRIX + "MYC,1,2\n",
            TABLE,
            "line 4: the header has 4 columns, but the row of 'MYC' has 3",
        ),
        (MATRIX + "MYC,1,2,3x\n", TABLE, "line 4: .* under '010', but found '3x'"),
        (MATRIX + "MYC,1,2,-Inf\n", TABLE, "finite number"),
        (MATRIX + "MYC,1,2,1e999\n", TABLE, "finite number"),
        (MATRIX + ",1,2,3\n", TABLE, "line 4: the row has no name"),
        (MATRIX.replace("002", ""), TABLE, "column 3 has no name"),
        ("g\ta\tb\nx\t1,234\t2\ny\t5\t1\n", None, "decimals or thousands"),
        ("g;a;b\nx;1,2;2\ny;1.500;1\n", None, "decimals or thousands"),
        ("TP53,1.5,2.5,3\nMYC,1,2,3\nRB1,1,2,3\n", None, "expected a header of names"),
        ("id,a,b\nc,1,2\nd,3,4\n", None, "rows or its columns"),
        (GEO[:-25], None, "truncated"),
        (GCT3.replace("2\t3\t1", "3\t3\t1"), None, "expected 3 x 3 values"),
        (b"PK\3\4", None, "workbook"),
        ("", None, "expected a header"),
    ],
)
def test_faults_are_named(matrix, table, message, write):
    with pytest.raises(gf.InputError, match=message):
        read_expression(write("matrix", matrix), table and write("table", table))


def test_numbered_samples_are_not_joined_to_the_numbers_of_rows(write):
    matrix = write("matrix", "gene,1,2\nx,1,2\ny,3,4\nz,5,6\n")
    for header in (",id,y", "order,sample,y"):
        table = write("table", f"{header}\n1,2,b\n2,1,a\n")
        assert read_expression(matrix, table).labels("y").tolist() == ["a", "b"]
    with pytest.raises(gf.InputError, match="'lane', 'tube' could name the samples"):
        read_expression(matrix, write("table", "lane,tube,y\n1,2,b\n2,1,a\n"))


def test_feature_counts(write):
    header = (
        "# Program\nGeneid\tChr\tLength\t/a/S1.Aligned.sortedByCoord.out.bam\tS1.2.sorted.bam\n"
    )
    matrix = write("matrix", header + "x\t1\t900\t1\t2\ny\t2\t70\t3\t4\n")
    data = read_expression(matrix, {"id": ["S1.2", "S1"], "y": ["b", "a"]})
    assert (data.X.tolist(), data.labels("y").tolist()) == ([[1, 3], [2, 4]], ["a", "b"])


def test_merging_classes(study):
    merged = study.merged("patient", {"early": ["p0", "p1*"], "late": "p9"}).where("patient", "*a*")
    assert dict(merged.samples["patient"].value_counts().rows()) == {"early": 14, "late": 2}


def test_the_scale_is_recognised(rng):
    levels = (
        rng.lognormal(0, 2, 20_000)
        * (rng.random(20_000) < 0.4)
        * rng.lognormal(0, 0.1, (4, 20_000))
    )
    for X, expected in (
        (levels, "log"),
        (levels.round(), "cpm"),
        (levels * [[1], [1], [3], [3]], "cpm"),
        (levels.round().clip(20), "log"),
        (np.log2(levels + 1), "none"),
    ):
        assert usual_transform(X) == expected


def test_case_and_totals(write):
    matrix = write("matrix", "gene,A,b,Total\nx,1,2,3\ny,3,4,7\n__no_feature,9,9,18\n")
    with pytest.warns(InputWarning, match="left out 'Total', '__no_feature'"):
        data = read_expression(matrix, {"id": ["B", "a"], "age": [2, 1]})
    assert (data.X.tolist(), data.numbers("age").tolist()) == ([[1, 3], [2, 4]], [1, 2])


def test_samples_that_one_file_lacks(write):
    matrix = write("matrix", MATRIX)
    with pytest.warns(InputWarning, match="table lacks 1 of the samples.*'002'"):
        assert read_expression(matrix, write("table", TABLE[:-6])).sample_names == ["001", "010"]
    with pytest.warns(InputWarning):
        assert (
            len(
                read_expression(
                    matrix, write("table", TABLE.replace("002", "2")), drop_unmatched=True
                )
            )
            == 2
        )


@pytest.mark.parametrize(
    "date", ["2-Sep", "Sep-02", "01. Mrz", "2024-09-02 00:00:00", "9/2/2024", "45537", "2.31E+19"]
)
def test_genes_that_became_dates_are_named(date, write):
    others = "".join(
        f"{name},1,2,3\n" for name in (date, "SEPT2", "MARCH1", "DEC1", "OCT4", "1007_s_at", "7SK")
    )
    with pytest.warns(InputWarning, match="changed 1 gene names") as caught:
        assert date in read_expression(write("matrix", MATRIX + others)).genes
    assert repr(date) in str(caught[0].message)


def test_numbers_as_gene_ids_are_no_dates_or_samples(write):
    matrix = "id,1,2,3\n" + "".join(f"{gene},1,2,3\n" for gene in (1, 2, 3, 7157, 45537))
    assert read_expression(write("matrix", matrix), {"sample": [3, 2, 1]}).shape == (3, 5)


def test_the_sample_table(study):
    study.notes |= {"age": ["7", "NA"] * 15, "code": ["01"] * 30, "status": ["Case", "case"] * 15}
    assert study.samples["sample", "age", "code"].rows()[:2] == [
        ("000", 7, "01"),
        ("001", None, "01"),
    ]
    assert len(study.where("age")) == len(study.where("age", 7)) == 15
    for column, message in (
        ("age", "unknown for '001'"),
        ("status", "both 'Case' and 'case'"),
        ("sex", "it has 'status'"),
    ):
        with pytest.raises(gf.InputError, match=message):
            study.labels(column)


def test_gene_lists(study, write):
    sets = read_gene_lists(write("own.gmt", "A\t\tg3\tg1\tg99\r\nB\turl\tG2\t\n"))
    assert read_gene_lists(write("own.txt", "# mine\ng1\n\ng2 \n")) == {"own": ["g1", "g2"]}
    with pytest.warns(InputWarning, match="lacks 1 of the 3 genes: 'g99'"):
        assert (study.X[:, [3, 1]] == study.take_genes(sets["A"]).X).all()
    with pytest.raises(gf.InputError, match="is 'G2' the same as 'g2'"):
        study.take_genes(sets["B"])


def test_transforms_and_repeated_genes():
    counts = Expression(np.array([[0, 250, 750], [0, 2500, 7500]]), "ab", "xyz")
    np.testing.assert_allclose(counts.transformed().X, np.log2([[1, 250_001, 750_001]] * 2))
    levels = Expression(np.array([[-5, 1023, np.nan], [1, 3, 7]]), "ab", "xyx").transformed()
    assert levels.transformed() is levels
    assert levels.averaged().X.tolist() == [[0, 10], [2, 2]]
