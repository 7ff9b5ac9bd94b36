"""The textbook pipeline: a post at a time, requests, BeautifulSoup, transformers, a commit each."""

import sys
import time

import psycopg2
import requests
from bs4 import BeautifulSoup
from transformers import pipeline

from benchmarks.pipeline.baseline import CREATE, UPSERT, overlap, read_rows

BASE_ENCODER = "FacebookAI/xlm-roberta-base"


def main(path: str, database_url: str) -> None:
    classifier = pipeline("text-classification", BASE_ENCODER, device="cpu")
    database = psycopg2.connect(database_url)
    cursor = database.cursor()
    cursor.execute(CREATE)
    started = time.perf_counter()
    for row in read_rows(path):
        page = BeautifulSoup(requests.get(row["link"], timeout=15).content, "html.parser")
        title = page.title.get_text() if page.title else None
        body = "\n".join(paragraph.get_text() for paragraph in page.find_all("p"))
        [verdict] = classifier(row["text"], truncation=True)
        similarity = overlap(row["text"], body)
        cursor.execute(
            UPSERT, [(row["id"], row["text"], title, body, similarity, verdict["score"])]
        )
        database.commit()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
