"""Small tables, written as common programs and offices save them, each with its right reading."""

import gzip
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime

import openpyxl
import pandas as pd
import polars as pl

FILES = {}

NAME, PRICE, STOCK = ["desk", "lamp", "sofa"], [1234.5, 19.99, 780.0], [12, 0, 7]
DAY = [date(2024, 1, 15), date(2024, 3, 2), date(2024, 10, 30)]
GOODS = {"name": NAME, "price": PRICE, "stock": STOCK}
DATED = GOODS | {"day": DAY}
QUOTED = {"note": ['say "hi", then go', 'a 5" disk', "plain"], "n": [1, 2, 3]}
NOON = [datetime(d.year, d.month, d.day, 12, 30) for d in DAY]


def text(name, content, expected, encoding="utf-8"):
    FILES[name] = (lambda path: path.write_bytes(content.encode(encoding)), expected)


def written(name, expected):
    return lambda write: FILES.setdefault(name, (write, expected))


def workbook(path, rows, merged=(), formats=()):
    sheet = (book := openpyxl.Workbook()).active
    for row in rows:
        sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    for column, code in dict(formats).items():
        for cell in sheet[column][1:]:
            cell.number_format = code
    book.save(path)


text(
    "excel accounting.csv",
    'name,price,stock\r\ndesk," $1,234.50 ",12\r\nlamp, $19.99 ,0\r\nsofa, $(780.00),7\r\n',
    GOODS | {"price": [1234.5, 19.99, -780]},
)
text(
    "excel unicode text.txt",
    'name\tprice\tstock\tday\r\ndesk\t"1,234.50"\t12\t1/15/2024\r\nlamp\t19.99\t0\t3/2/2024\r\n'
    "sofa\t780.00\t7\t10/30/2024\r\n",
    DATED,
    "utf-16",
)
text(
    "excel months.csv",
    "month,sales\r\nJan-24,5\r\nFeb-24,7\r\nMar-24,4\r\n",
    {"month": [date(2024, m, 1) for m in (1, 2, 3)], "sales": [5, 7, 4]},
)
text(
    "excel codes as formulas.csv",
    'zip,n\r\n="00501",1\r\n="02134",2\r\n="90210",3\r\n',
    {"zip": ["00501", "02134", "90210"], "n": [1, 2, 3]},
)
text(
    "excel subtotals.csv",
    "region,item,n\r\nEast,desk,2\r\nEast,lamp,3\r\nEast Total,,5\r\nWest,desk,4\r\n"
    "West Total,,4\r\nGrand Total,,9\r\n",
    {"region": ["East", "East", "West"], "item": ["desk", "lamp", "desk"], "n": [2, 3, 4]},
)
text(
    "excel in britain.csv",
    'name,price,stock,day\r\ndesk,"£1,234.50",12,15/01/2024\r\nlamp,£19.99,0,02/03/2024\r\n'
    "sofa,£780.00,7,30/10/2024\r\n",
    DATED,
    "cp1252",
)
text(
    "excel elapsed time.csv",
    "job,took\r\na,26:30:00\r\nb,1:02:03\r\nc,0:00:45\r\n",
    {"job": ["a", "b", "c"], "took": [95400, 3723, 45]},
)


@written(
    "excel merged header.xlsx",
    {"shop": ["a", "b"], "2023 sales": [1, 5], "2023 cost": [2, 6], "2024 sales": [3, 7],
     "2024 cost": [4, 8]},
)  # fmt: skip
def _(path):
    rows = [["shop", "2023", None, "2024"], [None, "sales", "cost", "sales", "cost"]]
    workbook(path, [*rows, ["a", 1, 2, 3, 4], ["b", 5, 6, 7, 8]], ["A1:A2", "B1:C1", "D1:E1"])


@written("excel merged rows.xlsx", {"shop": ["a", "a", "b"], "n": [1, 2, 3]})
def _(path):
    workbook(path, [["shop", "n"], ["a", 1], [None, 2], ["b", 3]], ["A2:A3"])


@written("excel postcodes.xlsx", {"zip": ["00501", "90210"], "rate": [0.125, 0.5]})
def _(path):
    rows = [["zip", "rate"], [501, 0.125], [90210, 0.5]]
    workbook(path, rows, formats={"A": "00000", "B": "0.0%"})


text(
    "google forms.csv",
    '"Timestamp","Score"\n"2024/01/15 9:30:00 PM GMT+9","3"\n"2024/03/02 9:30:00 PM GMT+9","5"\n'
    '"2024/10/30 9:30:00 PM GMT+9","4"',
    {"Timestamp": NOON, "Score": [3, 5, 4]},
)
text(
    "google sheets.tsv",
    'note\tn\r\n"Good" film\t1\r\n"as she said\t2\r\nis 12"\t3',
    {"note": ['"Good" film', '"as she said', 'is 12"'], "n": [1, 2, 3]},
)
text(
    "google sheets in germany.csv",
    'name,price,stock,day\r\ndesk,"1.234,50 €",12,15.01.2024\r\nlamp,"19,99 €",0,02.03.2024\r\n'
    'sofa,"780,00 €",7,30.10.2024',
    DATED,
)
text(
    "google sheets with errors.csv",
    "name,price,done\r\ndesk,#N/A,TRUE\r\nlamp,19.99,FALSE\r\nsofa,#ERROR!,TRUE\r\nrug,5,TRUE",
    {"name": [*NAME, "rug"], "price": [None, 19.99, None, 5],
     "done": ["TRUE", "FALSE", "TRUE", "TRUE"]},
)  # fmt: skip

ROW_NAMES = {"column 1": [1, 2, 3]}
text(
    "r write.csv.csv",
    '"","name","price","stock"\n"1","desk",1234.5,12\n"2","lamp",19.99,NA\n"3","sofa",780,7\n',
    ROW_NAMES | GOODS | {"stock": [12, None, 7]},
)
text(
    "r write.csv2.csv",
    '"";"name";"price";"stock"\n"1";"desk";1234,5;12\n"2";"lamp";19,99;0\n"3";"sofa";780;7\n',
    ROW_NAMES | GOODS,
)
text(
    "r write.table.txt",
    '"name" "price" "stock"\n"1" "desk" 1234.5 12\n"2" "lamp" 19.99 0\n"3" "sofa" 780 7\n',
    ROW_NAMES | GOODS,
)
text(
    "r write.table with quotes.tsv",
    '"note"\t"n"\n"1"\t"say \\"hi\\", then go"\t1\n"2"\t"a 5\\" disk"\t2\n"3"\t"plain"\t3\n',
    ROW_NAMES | QUOTED,
)
text(
    "r print.txt",
    "  name   price stock\n1 desk 1234.50    12\n2 lamp   19.99     0\n3 sofa  780.00     7\n",
    ROW_NAMES | GOODS,
)


@written("pandas dated index.csv", {"day": DAY} | GOODS)
def _(path):
    pd.DataFrame(GOODS, pd.DatetimeIndex(DAY, name="day")).to_csv(path)


@written(
    "pandas two levels.csv",
    {"shop": ["a", "b"], "price min": [1, 5], "price max": [2, 6], "stock min": [3, 7],
     "stock max": [4, 8]},
)  # fmt: skip
def _(path):
    names = pd.MultiIndex.from_product([["price", "stock"], ["min", "max"]])
    pd.DataFrame([[1, 2, 3, 4], [5, 6, 7, 8]], pd.Index(["a", "b"], name="shop"), names).to_csv(
        path
    )


@written("pandas durations.csv", {"wait": [93600, 90, 0.5], "n": [1, 2, 3]})
def _(path):
    waits = pd.to_timedelta([93600, 90, 0.5], "s")
    pd.DataFrame({"wait": waits, "n": [1, 2, 3]}).to_csv(path, index=False)


@written("pandas.json", DATED)
def _(path):
    days = [int(datetime(d.year, d.month, d.day, tzinfo=UTC).timestamp() * 1e3) for d in DAY]
    pd.DataFrame(GOODS | {"day": days}).to_json(path)


@written("pandas.csv.gz", GOODS)
def _(path):
    pd.DataFrame(GOODS).to_csv(path, index=False)


@written("pandas months.parquet", {"month": [d.replace(day=1) for d in DAY], "n": [1, 2, 3]})
def _(path):
    pd.DataFrame({"month": pd.PeriodIndex(DAY, freq="M"), "n": [1, 2, 3]}).to_parquet(path)


text("spark quotes.csv", 'note,n\n"say \\"hi\\", then go",1\n"a 5\\" disk",2\nplain,3\n', QUOTED)
text(
    "spark timestamps.csv",
    "at,n\n2024-01-15T12:30:00.000Z,1\n2024-03-02T12:30:00.000Z,2\n2024-10-30T12:30:00.000Z,3\n",
    {"at": NOON, "n": [1, 2, 3]},
)
text(
    "spark nested.json",
    '{"user":{"age":31,"city":"Kyoto"},"n":1}\n{"user":{"age":45},"n":2}\n{"n":3}\n',
    {"user.age": [31, 45, None], "user.city": ["Kyoto", None, None], "n": [1, 2, 3]},
)


@written("spark folder.csv", GOODS)
def _(path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    for i, part in enumerate(pl.DataFrame(GOODS).iter_slices(2)):
        (path / f"part-0000{i}-c000.csv.gz").write_bytes(gzip.compress(part.write_csv().encode()))


text(
    "postgres copy.csv",
    "at,paid,n\n2024-01-15 12:30:00+00,t,1\n2024-03-02 12:30:00+00,f,\n"
    "2024-10-30 12:30:00+00,t,3\n",
    {"at": NOON, "paid": ["t", "f", "t"], "n": [1, None, 3]},
)
text(
    "psql.txt",
    " name |  price  | stock \n------+---------+-------\n desk | 1234.50 |    12\n"
    " lamp |   19.99 |     0\n sofa |  780.00 |     7\n(3 rows)\n\n",
    GOODS,
)
text(
    "mysql outfile.tsv",
    "name\tprice\tstock\ndesk\t1234.50\t12\n\\N\t\\N\t0\nsofa\t780.00\t7\n",
    {"name": ["desk", None, "sofa"], "price": [1234.5, None, 780], "stock": STOCK},
)
text(
    "sql server.csv",
    "name,price,stock\r\n----,-----,-----\r\ndesk,1234.50,12\r\nlamp,19.99,NULL\r\n"
    "sofa,780.00,7\r\n\r\n(3 rows affected)\r\n",
    GOODS | {"stock": [12, None, 7]},
)
text(
    "oracle.csv",
    '"AT","N"\n15-JAN-24 12.30.00.000000000 PM,1\n02-MAR-24 12.30.00.000000000 PM,2\n'
    "30-OCT-24 12.30.00.000000000 PM,3\n",
    {"AT": NOON, "N": [1, 2, 3]},
)


@written("sqlite.db", GOODS)
def _(path):
    with closing(sqlite3.connect(path)) as database:
        pd.DataFrame(GOODS).to_sql("goods", database, index=False)


text(
    "japanese flags.csv",
    "id,flag\r\n1,有\r\n2,無\r\n3,有\r\n",
    {"id": [1, 2, 3], "flag": ["有", "無", "有"]},
    "cp932",
)
text(
    "japanese listings.csv",
    "物件名,家賃,面積,駅徒歩\r\n青葉荘,8.5万円,25.5m2,5分\r\n桜ハイツ,12万円,40m2,12分\r\n"
    "中央マンション,1億2000万円,71.25m2,3分\r\n",
    {"物件名": ["青葉荘", "桜ハイツ", "中央マンション"], "家賃": [85_000, 120_000, 120_000_000],
     "面積": [25.5, 40, 71.25], "駅徒歩": [5, 12, 3]},
    "cp932",
)  # fmt: skip
text(
    "japanese ledger.csv",
    '売上明細\r\n\r\n売上日,商品名,金額\r\n20240115,事務机,"\\12,000"\r\n20240302,本棚,▲500\r\n'
    '20241030,椅子,"\\3,000"\r\n合計,,"\\14,500"\r\n',
    {"売上日": DAY, "商品名": ["事務机", "本棚", "椅子"], "金額": [12_000, -500, 3_000]},
    "cp932",
)
text(
    "japanese eras.csv",
    "受付日時,件数\r\n令和6年1月15日 午後0時30分,1\r\n令和6年3月2日 午後0時30分,2\r\n"
    "令和6年10月30日 午後0時30分,3\r\n",
    {"受付日時": NOON, "件数": [1, 2, 3]},
    "utf-8-sig",
)
text(
    "german sap.csv",
    "Größe;Betrag;Datum\r\ngroß;1.234,50;15.01.2024\r\nklein;19,99-;02.03.2024\r\n"
    "groß;780,00;30.10.2024\r\nSumme;1.994,51;\r\n",
    {"Größe": ["groß", "klein", "groß"], "Betrag": [1234.5, -19.99, 780], "Datum": DAY},
    "cp1252",
)
text(
    "german months.csv",
    "Tag;Preis\r\n15. Januar 2024;12,- €\r\n2. März 2024;1.200,- €\r\n30. Okt. 2024;7,50 €\r\n",
    {"Tag": DAY, "Preis": [12, 1200, 7.5]},
    "utf-8-sig",
)
text(
    "german cars.csv",
    "Stand;Verbrauch;Umsatz\r\n61.000 km;7,3 l;1,2 Mio. €\r\n950 km;6,4 l;850 Tsd. €\r\n"
    "120.500 km;8,0 l;3 Mio. €\r\n",
    {"Stand": [61_000, 950, 120_500], "Verbrauch": [7.3, 6.4, 8],
     "Umsatz": [1_200_000, 850_000, 3_000_000]},
    "utf-8-sig",
)  # fmt: skip
