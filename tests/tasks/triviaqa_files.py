"""A few made-up questions, written in each of TriviaQA's two layouts."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

PAGES = {
    "Café: Noir?.txt": "The Café stands in Lyon.\n\n" + "Filler words here. " * 14,
    "Lake.txt": "Still water. " * 20 + "The lake is called Mirror Pond.",
    "Hill.txt": "Nothing of note.",
}
ROWS = [
    ("q1", "Where is the Café?", ["lyon"], ["Café: Noir?.txt"]),
    ("q2", "What is the lake's name?", ["mirror pond"], ["Lake.txt", "Hill.txt"]),
    ("q3", "What lies still?", ["water"], ["Hill.txt", "Lake.txt"]),
]


def write_official(folder, rows=ROWS, pages=PAGES, name="wikipedia-dev", field="EntityPages", top="wikipedia"):
    data = [
        {
            "QuestionId": id,
            "Question": text,
            "Answer": {"NormalizedAliases": answers},
            field: [{"Filename": n} for n in names],
        }
        for id, text, answers, names in rows
    ]
    (folder / "qa").mkdir(parents=True, exist_ok=True)
    (folder / f"qa/{name}.json").write_text(json.dumps({"Data": data}, indent=1))
    for page, text in pages.items():
        path = folder / "evidence" / top / page
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return folder


def write_parquet(folder, part="validation", shards=2):
    strings = pa.list_(pa.string())
    schema = pa.schema(
        {
            "question": pa.string(),
            "question_id": pa.string(),
            "entity_pages": pa.struct(dict.fromkeys(["doc_source", "filename", "title", "wiki_context"], strings)),
            "search_results": pa.struct(dict.fromkeys(["filename", "title", "search_context"], strings)),
            "answer": pa.struct({"aliases": strings, "normalized_aliases": strings, "value": pa.string()}),
        }
    )
    rows = [
        {
            "question": text,
            "question_id": id,
            "entity_pages": {"filename": names, "wiki_context": [PAGES[name] for name in names]},
            "search_results": {"filename": [], "search_context": []},
            "answer": {"normalized_aliases": answers},
        }
        for id, text, answers, names in ROWS
    ]
    (folder / "rc.wikipedia").mkdir(parents=True, exist_ok=True)
    for shard in range(shards):
        path = folder / f"rc.wikipedia/{part}-{shard:05}-of-{shards:05}.parquet"
        pq.write_table(pa.Table.from_pylist(rows[shard::shards], schema), path, row_group_size=1)
    return folder
