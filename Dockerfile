FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY baitwatch /source/baitwatch
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source \
    && useradd --create-home --uid 10001 baitwatch

USER 10001
WORKDIR /home/baitwatch
ENTRYPOINT ["baitwatch"]
CMD ["--help"]
