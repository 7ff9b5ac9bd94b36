"""Builders of the small parsers, wordnets and networks that the methods load."""

import io
import json

from tests.training.headlines import headlines

# Each word's spelling, tag, head (from 1; 0 is the root) and relation.
SENTENCES = [
    f"The/DET/2/det mayor/NOUN/3/nsubj opens/VERB/0/root a/DET/5/det {noun}/NOUN/3/obj "
    "./PUNCT/3/punct"
    for noun in ("bridge", "tunnel")
]


def spacy_pipeline(folder):
    """A tagger and a parser that have learnt SENTENCES by heart."""
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("morphologizer")
    pipeline.add_pipe("parser", config={"min_action_freq": 1})
    examples = []
    for sentence in SENTENCES:
        words, tags, heads, relations = zip(*(w.split("/") for w in sentence.split()), strict=True)
        truth = {
            "pos": tags,
            "heads": [int(head) - 1 if head != "0" else n for n, head in enumerate(heads)],
            "deps": [relation.replace("root", "ROOT") for relation in relations],
        }
        examples.append(Example.from_dict(pipeline.make_doc(" ".join(words)), truth))
    pipeline.initialize(lambda: examples)
    for _ in range(25):
        pipeline.update(examples)
    pipeline.to_disk(folder)
    return str(folder)


def conllu_file(path, *sentences):
    """A word with no slashes, such as "1-2:form", is a written word of several."""
    lines = []
    for sentence in sentences:
        number = 0
        for word in sentence.split():
            if "/" not in word:
                lines.append("\t".join([*word.split(":"), *"_" * 8]))
                continue
            number += 1
            form, tag, head, relation = word.split("/")
            lines.append(f"{number}\t{form}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t_")
        lines.append("")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return str(path)


def masked_model(folder):
    """A BERT that always prefers the same pieces, in this order."""
    import torch
    import transformers

    pieces = ["##ing", ",", "bridge", "tunnel", "harbour", "the", "a", "mayor", "opens", "."]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces]
    transformers.BertTokenizer({p: n for n, p in enumerate(vocabulary)}).save_pretrained(folder)
    shape = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(vocabulary), intermediate_size=8, **shape)
    model = transformers.BertForMaskedLM(config)
    model.get_output_embeddings().bias.data[5:] = torch.arange(len(pieces), 0, -1) * 10.0
    model.save_pretrained(folder)
    return str(folder)


def taught_model(folder, kind, lessons):
    """A small network that has learnt to answer each (prompt, answer, source, target)."""
    import torch
    import transformers

    torch.manual_seed(0)
    texts = [text for prompt, answer, *_ in lessons for text in (prompt, answer)]
    tokenizer = (_piece_tokenizer if kind in ("marian", "m2m_100") else _word_tokenizer)(
        folder, kind, texts
    )
    config = transformers.AutoConfig.for_model(kind, **_shape(kind, tokenizer))
    seq2seq = config.is_encoder_decoder
    auto = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    model = auto.from_config(config).eval()
    batches = [_lesson(tokenizer, seq2seq, *lesson) for lesson in lessons]
    optimiser = torch.optim.Adam(model.parameters(), 0.005)
    for _ in range(1000):
        optimiser.zero_grad()
        loss = sum(model(**batch).loss for batch in batches)
        if loss < 0.02:
            break
        loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _lesson(tokenizer, seq2seq, prompt, answer, source=None, target=None):
    if not seq2seq:
        ids = tokenizer(f"USER {prompt} BOT {answer} </s>", return_tensors="pt")["input_ids"]
        return {"input_ids": ids, "labels": ids}
    if source:
        tokenizer.src_lang, tokenizer.tgt_lang = source, target
    return tokenizer(prompt, text_target=answer, return_tensors="pt", return_token_type_ids=False)


def _shape(kind, tokenizer):
    ids = {
        "vocab_size": len(tokenizer) + 110,  # M2M-100 numbers its languages after the pieces.
        "pad_token_id": tokenizer.pad_token_id,
        "eos_token_id": tokenizer.eos_token_id,
    }
    if kind == "llama":
        layers = {"num_hidden_layers": 1, "num_attention_heads": 2}
        return ids | layers | {"hidden_size": 32, "intermediate_size": 32}
    ids |= {"decoder_start_token_id": tokenizer.pad_token_id, "d_model": 32}
    if kind == "t5":
        return ids | {"num_layers": 1, "num_heads": 2, "d_kv": 16, "d_ff": 32}
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sides = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()}
    return ids | sides | {"forced_eos_token_id": None, "init_std": 0.2}


def _word_tokenizer(folder, kind, texts):
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    words = ["<pad>", "</s>", "<unk>", "USER", "BOT", *sorted(set(" ".join(texts).split()))]
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if kind == "t5":
        words.post_processor = processors.TemplateProcessing(
            "$A </s>", special_tokens=[("</s>", 1)]
        )
    chat = "USER {{ messages[0].content }} BOT" if kind == "llama" else None
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="</s>", chat_template=chat
    )


def _piece_tokenizer(folder, kind, texts):
    import sentencepiece
    import transformers

    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*texts, *(row.text for row in headlines(5))]),
        model_writer=trained,
        model_type="word",
        vocab_size=200,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    folder.mkdir(exist_ok=True)
    pieces, vocabulary = folder / "pieces.model", folder / "pieces.json"
    pieces.write_bytes(trained.getvalue())
    model = sentencepiece.SentencePieceProcessor(model_proto=trained.getvalue())
    known = [*map(model.id_to_piece, range(len(model))), "<pad>"]
    vocabulary.write_text(json.dumps({piece: n for n, piece in enumerate(known)}))
    if kind == "marian":
        return transformers.MarianTokenizer(str(pieces), str(pieces), str(vocabulary))
    return transformers.M2M100Tokenizer(str(vocabulary), str(pieces))
