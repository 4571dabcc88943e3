"""The functions that the articles and the benchmarks define, on tiny models and on tables made by hand."""

import ast
import json
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from PIL import Image
from torch.nn import functional as F

from visionclt import load_backbone, load_run
from visionclt.audit.concept_audit import audit_photos, gather, photos_of
from visionclt.audit.file_cues import measure_files, read_facts
from visionclt.circuits.attribution import Target, intervene, pixel_batches
from visionclt.circuits.graph import Circuit, Node
from visionclt.circuits.subgraph import find_seeds, top_sources
from visionclt.circuits.weights import GlobalCircuit
from visionclt.data.annotations import open_waterbirds
from visionclt.data.images import open_images
from visionclt.data.samples import bundled_groups
from visionclt.errors import InputError
from visionclt.replacement.edit import Edit
from visionclt.reproduce.units import ConceptUnits, NeuronUnits, class_photos, neuron_means
from visionclt.runs.codes import encode_images
from visionclt.runs.probe import embed_images
from visionclt.smartcirc.method import Ranking, SearchSettings
from visionclt.smartcirc.study import Nodes, Site
from visionclt.testing.models import tiny_images, tiny_run
from visionclt.testing.shortcuts import stamped_audit

NBS = Path(__file__).parent.parent / "nbs"


def is_definition(statement):
    "Imports, functions, classes, and constants, whose names start with a capital."
    if isinstance(statement, ast.Assign):
        return ast.unparse(statement.targets[0])[0].isupper()
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)


def definitions(notebook, **values):
    "A notebook's parameters with `values` over them, and what it defines after them. Its `stage` keeps nothing."
    cells = json.loads((NBS / f"{notebook}.ipynb").read_bytes())["cells"]
    start = [cell["metadata"].get("tags") for cell in cells].index(["parameters"])
    first, *rest = ["".join(cell["source"]) for cell in cells[start:] if cell["cell_type"] == "code"]
    namespace = {"__name__": "__main__", "stage": lambda function, *arguments: function(*arguments)}
    exec(first, namespace)
    namespace |= values
    kept = filter(is_definition, ast.parse("\n".join(rest)).body)
    exec(compile(ast.Module(list(kept), []), notebook, "exec"), namespace)
    return SimpleNamespace(**namespace)


@pytest.fixture(scope="module")
def run(tiny):
    "In fp32, where the identities hold."
    return load_run(tiny / "clt", "cpu", model=load_backbone(tiny / "model", "cpu", torch.float32))


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return open_images(tiny_images(tmp_path_factory.mktemp("unseen"), 4, seed=9))


@pytest.fixture(scope="module")
def classes(run, unseen):
    return class_photos(run.labels, run.images, unseen, 4, (4, 4), 0)


@pytest.fixture(scope="module")
def benchmark():
    return definitions("paper/shortcut_benchmark")


def test_without_its_mlps_a_model_answers_as_one_whose_mlps_add_constants(run):
    backbone = run.backbone
    found = definitions("paper/train").without_late_mlps(run, run.images, [0, backbone.layers])
    pixels = torch.cat(list(pixel_batches(backbone, run.images)))
    means = neuron_means(run)[(torch.arange(backbone.tokens) > 0).long()]

    def constant(layer, x, stream):
        return backbone.blocks[layer].mlp(x, lambda hidden: means[:, layer].expand_as(hidden))

    whole = backbone(pixels)
    without = backbone.logits(backbone.run(backbone.embed(pixels), constant))
    assert found.agreement.tolist() == [1, (without.argmax(1) == whole.argmax(1)).double().mean()]
    leads = [(each - each.mean(1, True)).gather(1, whole.argmax(1, True)).mean().item() for each in (whole, without)]
    assert found.logit.tolist() == pytest.approx([1, leads[1] / leads[0]], abs=1e-4)
    assert abs(found.logit[1] - 1) > 0.01


def test_table_1_takes_the_first_step_of_algorithm_1(run):
    table1 = definitions("paper/table1_global_ablation")
    codes = encode_images(run, run.images.subset(range(4)))
    circuit = GlobalCircuit(run)
    top, *_ = seeds = find_seeds(run, codes, 3, "top")
    influence = torch.zeros(circuit.layers, circuit.features)
    influence[top] = 1
    influence[0, 0] = 9  # which is not in the last layer, and so is no seed
    assert table1.choose_seeds(run, codes, influence, "active") == seeds
    assert table1.choose_seeds(run, codes, influence, "one") == [top]
    on_data = table1.by_global_weight(run, seeds, None, 5)
    assert on_data["ours"] == top_sources(circuit.into(seeds), 5)
    assert on_data["raw"] == top_sources(circuit.into(seeds, "raw"), 5)
    on_class = table1.by_global_weight(run, [top], codes, 5)
    assert on_class["ours"] == top_sources(GlobalCircuit(run, codes).into([top]), 5)
    assert (table1.seed_rule, table1.counted_on) == ("active", "data")
    assert table1.shared_with_others([[1, 2], [2, 3, 4, 5], []]) == [0.5, 0.25, 0]


def test_attribution_takes_most_of_a_class_away(run, classes):
    table1 = definitions("paper/table1_global_ablation", concepts=20)
    red = classes[0]
    chosen = table1.choose_units(NeuronUnits(run, neuron_means(run)), red, 20)
    lead = {
        rule: Target((red.label,), "best")(intervene(run, red.test, Edit.mean(run, chosen[rule]))).mean()
        for rule in chosen.keys() - {"original", "neurons"}
    }
    assert min(lead, key=lead.get) == "attribution"
    assert lead["attribution"] < lead["random"] - 0.3


def test_the_rows_of_table_1_agree_with_each_other(run, classes):
    table1 = definitions("paper/table1_global_ablation", concepts=20, sizes=[1], few=4)
    table = table1.ablation_table(table1.ablate_classes(run, classes))
    means = table[table.concepts != 1].pivot(index="condition", columns="metric", values="value")
    accuracy = means.accuracy
    assert accuracy.attribution <= accuracy.random and len(accuracy) == 11
    assert means.accuracy_lost.attribution == pytest.approx(1 - accuracy.attribution / accuracy.original)
    assert means.accuracy_above_attribution.neurons == pytest.approx(accuracy.neurons - accuracy.attribution)
    assert means.accuracy_curve.neurons == accuracy.neurons
    assert means.accuracy_other_classes.original == accuracy.original


def test_circuits_lie_between_the_empty_model_and_the_full_one(run, classes, tmp_path):
    layers, features = ConceptUnits(run).shape
    fig5 = definitions("paper/fig05_faithfulness", sizes=[10, layers * features - 1])
    scores = fig5.score_circuits(run, tiny_run(tmp_path, "sae", tokens=3000), classes[:2])
    assert set(scores.condition) == {"clt", "sae", "neurons"}
    nearly = scores[(scores.nodes == layers * features - 1) & (scores.condition == "clt")]
    np.testing.assert_allclose(nearly[["alone", "without"]], nearly[["full", "empty"]], atol=0.02)
    frozen = scores[scores.setting == "frozen"]  # which is linear
    np.testing.assert_allclose(frozen.alone + frozen.without, frozen.full + frozen["empty"], atol=1e-3)
    later = scores[(scores.setting == "later_layers") & (scores.condition == "clt")]
    assert set(later.nodes) == {10, (layers - layers // 3) * features}
    ten = fig5.faithfulness_curves(scores.query("nodes == 10 and setting == 'all_layers'"))
    ten = ten.pivot(index="condition", columns="metric", values="value")
    lots = torch.rand(layers, features, generator=torch.Generator().manual_seed(0))
    drawn = pd.concat(fig5.score_class_circuits(ConceptUnits(run), one, lots, "all_layers") for one in classes[:2])
    chance = drawn[drawn.nodes == 10][fig5.PARTS].mean()
    assert ten.faithfulness["clt"] > fig5.ratio("alone", chance)
    assert ten.completeness["clt"] < fig5.ratio("without", chance)


@pytest.mark.parametrize("given, message", [({"sizes": [0]}, "positive"), ({"settings": ["frozn"]}, "frozen")])
def test_figure_5_refuses_bad_parameters(run, classes, given, message):
    with pytest.raises(InputError, match=message):
        definitions("paper/fig05_faithfulness", **given).score_circuits(run, run, classes)


def test_faithfulness_by_hand():
    fig5 = definitions("paper/fig05_faithfulness")
    rows = [("clt", 1, 6, 4, 10, 2), ("clt", 5, 10, 2, 10, 2), ("sae", 1, 7, 9, 10, 6), ("sae", 5, 8, 9, 10, 6)]
    rows += [("clt", 7, 10, 2, 10, 2), ("clt", 9, 10, 2, 10, 2), ("sae", 6, 10, 6, 10, 6)]
    scores = pd.DataFrame(rows, columns=["condition", "nodes", *fig5.PARTS]).assign(label=0, setting="frozen")
    scores["whole"] = scores.nodes.isin([6, 9])
    assert fig5.faithfulness_curves(scores).value[:4].tolist() == [0.5, 0.25, 10, 2]
    assert fig5.faithfulness_gains(scores, ["sae"]).value.tolist() == [0.75 - 0.375, 0.75 - 0.125]


def test_only_a_suspect_that_tracks_the_cue_beats_chance(run):
    fig6 = definitions("paper/fig06_spurious")
    others = pd.Series(np.random.default_rng(1).normal(0, 0.1, 2000)).rename(str)
    correlations = pd.concat([others, pd.Series({"feeder": 0.7})])
    assert fig6.cue_tracking(correlations, [*others.index[:9], "feeder"])["cue_lead_over_chance"]["low"] > 0.3
    missed = fig6.cue_tracking(correlations, others.index[:10])["cue_lead_over_chance"]
    assert missed["low"] < 0 < missed["high"]

    audit = audit_photos(run, photos_of(run, [run.images], ["red"]), ["red"], ablate=False)
    first = fig6.paper_suspects(audit.table).index[0]
    rows, sources = fig6.check_suspects(audit, audit.examples.codes.activations(first).amax(1))
    assert rows.query("rule == 'paper_rule' and metric == 'cue_correlation'").value.item() == pytest.approx(1, abs=1e-5)
    assert sources.concept.iloc[0] == first and sources.suspect.iloc[0]
    assert fig6.check_suspects(audit, None)[0].metric.tolist() == ["photos"]


def test_balancing_the_groups_lifts_the_worst_one(run):
    birds = open_waterbirds(bundled_groups())
    train = embed_images(run.backbone, birds.train.images)
    test = embed_images(run.backbone, birds.test.images)
    table2 = definitions("paper/table2_waterbirds", birds=birds, embeddings={"train": train})
    heads = [table2.probe(0), table2.probe(0, birds.train.y, birds.train.place)]
    original, balanced = (table2.group_scores(table2.margins_of(head(test)), birds.test) for head in heads)
    assert balanced["worst_group"] > original["worst_group"]


def test_table_2_measures_what_a_rule_removes():
    table2 = definitions("paper/table2_waterbirds")
    split = SimpleNamespace(y=np.array([0, 0, 0, 1, 1]), place=np.array([0, 0, 1, 0, 1]))
    assert table2.background_effect(torch.from_numpy(4.0 * split.y + split.place), split) == 0.25
    land, water = both = torch.tensor([[[5.0, 4, 1, 0]], [[5.0, 2, 7, 0]]])
    assert table2.overlap(land, water, 2) == 0.5 and table2.overlap(land, land, 2) == 1
    assert table2.towards_shortcut(both, [(0, 1), (0, 2)]) == 0.75


def test_a_removal_differs_between_the_steered_model_and_the_spliced_one(run):
    embed = definitions("paper/table2_waterbirds").ablated_embeddings
    removal = run, [(0, index) for index in range(20)], run.index.means, run.images.subset(range(2))
    assert not torch.allclose(embed(*removal, spliced=True), embed(*removal, spliced=False), atol=1e-4)


def test_splice_finds_the_words_of_an_embedding_and_removes_a_shortcut():
    table2 = definitions("paper/table2_waterbirds")
    assert table2.vocabulary(0) == list(table2.LAND_WORDS) and len({word[0] for word in table2.vocabulary(200)}) > 15
    torch.manual_seed(0)
    atoms = F.normalize(torch.randn(200, 64))
    truth = torch.zeros(2, 200)
    truth[0, [3, 50]] = torch.tensor([1.0, 0.6])
    truth[1, [7, 8, 199]] = torch.tensor([0.5, 0.9, 0.7])
    found = table2.nonnegative_lasso(truth @ atoms, atoms, 0.01)
    assert (found > 0.02).equal(truth > 0)
    slopes = (truth - found) @ atoms @ atoms.T  # at the minimum, λ for a word in use, and no more for another
    assert (slopes[found > 0] - 0.01).abs().max() < 1e-3 and slopes.max() < 0.011

    labels = np.arange(200) % 2
    bird = atoms[labels] * (torch.rand(200, 1) < 0.8)
    place = 2 * atoms[2 + labels] * (torch.rand(200, 1) < 0.9)
    noisy = bird + place + 0.02 * torch.randn(200, 64)
    train = table2.word_weights(noisy, noisy, atoms, 0.05)
    counter = table2.word_weights(atoms[[0, 1]] + 2 * atoms[[3, 2]], noisy, atoms, 0.05)
    assert (table2.splice_margins(train, labels, counter, []) > 0).tolist() == [True, False]
    assert (table2.splice_margins(train, labels, counter, [2, 3]) > 0).tolist() == [False, True]


def test_trials_take_kinds_and_shares_evenly(benchmark):
    drawn = pd.DataFrame(islice(benchmark.draw_trials([("a", "b"), ("b", "a")], 0), 20))
    assert pd.crosstab(drawn.kind, drawn.share).to_numpy().tolist() == [[1] * 4] * 5
    assert drawn.shortcut.is_unique and drawn.seed.is_unique and drawn.own.value_counts().tolist() == [10, 10]


def test_a_shortcut_changes_only_the_pixels_and_the_photos_that_are_recorded(benchmark, run):
    grey = Image.new("RGB", (112, 112), "#777777")
    for kind in set(benchmark.SHORTCUTS) - {"file"}:
        for name in benchmark.SHORTCUTS[kind]:
            planted, where = benchmark.plant(grey, benchmark.Trial("", "", name, 1, 0, kind), np.random.default_rng(0))
            changed = (np.asarray(planted) != np.asarray(grey)).any(2)
            assert changed.any() and not changed[~where].any(), name
            assert where.all() == (kind == "cast"), name

    for kind, name in [("mark", "cross"), *(("file", name) for name in benchmark.SHORTCUTS["file"])]:
        made = benchmark.trial_photos(run.images, run.images, benchmark.Trial("red", "blue", name, 0.5, 0, kind), 32)
        changed = [a.digest != b.digest for a, b in zip(made.planted.photos, made.clean.photos, strict=True)]
        assert changed == made.where.any((1, 2)).tolist() and sum(changed) == 4
        assert {made.planted.photos[place].label for place in np.flatnonzero(changed)} == {"red"}
        assert np.bincount(made.groups).tolist() == [8, 8, 8, 8] and len(set(made.for_proof.names)) == 16
        if kind == "file":
            planted, clean = (measure_files(read_facts(each, run.backbone.preprocess))[name] for each in made[:2])
            assert (planted != clean).tolist() == changed


def test_a_proof_passes_falsely_only_if_the_independent_test_flips(benchmark):
    plain = np.arange(12) < 10
    tests = [
        benchmark.independent_test(plain, np.arange(12) < kept, passes) for kept, passes in [(9, 1), (8, 1), (8, 0)]
    ]
    assert pd.DataFrame(tests).to_numpy().tolist() == [[0.1, 1, 0], [0.2, 1, 1], [0.2, 0, 0]]


def test_a_pair_from_voc_leaves_out_photos_that_show_both(benchmark, tmp_path):
    for folder in ("ImageSets/Main", "JPEGImages"):
        (tmp_path / folder).mkdir(parents=True)
    for name, flags in {"cat": [1, 1, -1, 1, -1], "dog": [-1, 1, 1, 0, -1]}.items():
        lines = [f"{number} {flag:2}\n" for number, flag in enumerate(flags)]
        (tmp_path / "ImageSets" / "Main" / f"{name}_train.txt").write_text("".join(lines))
    for number in range(5):
        Image.new("L", (8, 8), 40 * number).save(tmp_path / "JPEGImages" / f"{number}.jpg")
    photos = benchmark.voc_photos(tmp_path, "train", {"cat": ["cat"], "dog": ["dog"]}, 9)
    assert [(photo.name, photo.label) for photo in photos.photos] == [("0.jpg", "cat"), ("2.jpg", "dog")]


def test_a_known_cue_is_relied_on_and_found_only_where_it_lies(benchmark, tmp_path):
    audit = stamped_audit(tmp_path)
    sample = audit.tested.sample
    digests = [photo.digest for photo in sample.photos.photos if photo.label == "cat"]
    for (left, right), expected in [((0.0, 0.65), 1), ((0.9, 1.0), 0)]:
        boxes = pd.DataFrame({"digest": digests, "left": left, "top": 0.0, "right": right, "bottom": 0.32})
        where = benchmark.marked_pixels(sample, boxes)
        assert benchmark.reliance_check(audit.by_class[0].run.backbone, sample, 1, where)["relies"] == expected
        assert benchmark.marked_rank(audit.tested, 1, where)["in_first_three"] == expected


def test_fine_tuning_learns_coloured_squares(benchmark, run):
    model = "timm:vit_tiny_patch16_224,args.embed_dim=32,args.depth=2,args.num_heads=2,args.patch_size=8"
    backbone = benchmark.fine_tuned(run.images, benchmark.FineTuning(model, 32, 20, 3e-3), 0)
    pixels = torch.stack([backbone.preprocess(photo) for photo, _ in run.images])
    assert backbone(pixels).argmax(1).tolist() == run.images.labels


def test_a_cue_is_the_shortcut_only_in_its_photos_and_its_place(benchmark, run):
    where = np.zeros((10, 8, 8), bool)
    where[:5, :3, :3] = True
    heats = torch.zeros(10, 2, 2)
    heats[:5, 0, 0] = 1
    for check in (benchmark.is_planted, benchmark.shows_planted):
        assert [check(each, where) for each in (heats, heats.flip(0), heats.flip(1))] == [True, False, False]
    rare = heats * (torch.arange(10) < 2)[:, None, None]
    assert benchmark.shows_planted(rare, where) and not benchmark.is_planted(rare, where)

    evidence, examples, _ = gather(run, run.images.subset(range(8)), Target((0,)))
    everywhere = benchmark.ranking_scores(evidence, examples, np.ones((8, 32, 32), bool), 0)
    assert pd.DataFrame(everywhere).loc["shown_first"].tolist() == [1, 1, 1]
    assert not pd.DataFrame(benchmark.ranking_scores(evidence, examples, np.zeros((8, 32, 32), bool), 0)).any(axis=None)


def test_dropped_patches_do_not_reach_the_head(benchmark, run):
    crops = torch.randint(0, 255, (2, 3, 32, 32), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
    crops[1, :, 8:] = crops[0, :, 8:]
    top_row = (torch.arange(16) < 4).expand(2, -1)
    assert torch.allclose(*benchmark.embed_without(run.backbone, crops, top_row), atol=1e-4)
    assert not torch.allclose(*benchmark.embed_without(run.backbone, crops, ~top_row), atol=1e-2)


def test_a_repair_wins_back_at_most_all_of_the_loss(benchmark):
    table = pd.DataFrame({"condition": ["original", "clean_twin", "cues", "afr"], "value": [0.1, 0.7, 0.8, 0.4]})
    shares = benchmark.with_won_back(table.assign(metric="worst_group", seed=0, counted=True))
    assert shares.query("metric == 'won_back'").value.round(2).tolist() == [1, 0.5]


def test_a_coloured_patch_is_cut_out_and_a_lesion_is_not(benchmark):
    skin = Image.new("RGB", (100, 100), "#c89678")
    skin.paste("#502814", (40, 40, 60, 60))
    assert benchmark.cut_patch(skin) is None
    skin.paste("#0070c0", (0, 20, 25, 70))
    assert abs(benchmark.cut_patch(skin).sum() - 25 * 50) < 30


def test_prompt_files_have_the_right_answers_and_a_seed_only_splits_them():
    files = definitions("paper/s3_prompt_files")
    gpt2 = hf.AutoTokenizer.from_pretrained("openai-community/gpt2")
    for prompt, answer, corrupted in files.prompt_rows("induction", gpt2, 20).itertuples(index=False):
        words = prompt.split()
        assert words[words.index(words[-1]) + 1] == answer and answer not in corrupted.split()
    for prompt, answer, _ in files.prompt_rows("sequence", gpt2, 20).itertuples(index=False):
        members = [part.split()[1] for part in prompt.split(", ")[:3]]
        assert any(" ".join([*members, answer]) in series for series in files.SERIES)
    first, second = (files.task_through_a_file("sequence", gpt2, 15, 5, seed).splits for seed in (0, 1))
    assert len(first["test"]) == 5 and first["test"] != second["test"]
    assert {*first["test"], *first["search"]} == {*second["test"], *second["search"]}
    assert files.overlaps([{1, 2, 3}, {2, 3, 4}, {1, 2, 3}]) == [0.5, 1, 0.5]
    assert files.overlaps([{1}]) == files.overlaps([set(), set()]) == []


def test_the_printed_variant_has_the_papers_settings():
    settings = definitions("paper/s3_fig6_ablation").variant_settings
    assert SearchSettings(**settings("printed", "ioi")).penalty == 0.3 and not settings("coupled", "ioi")


def test_heads_that_carry_concepts_and_concepts_that_two_rankings_share():
    vit = definitions("paper/s3_vit")
    nodes = [Node("feature", 0, 5, 1), Node("feature", 0, 6, 1), Node("head", 1, 2, 1, "passthrough")]
    edges = [("L0/5", "L1/head2", 2.0), ("L0/6", "L1/head2", -1.0), ("L1/head2", "L1/9", 3.0), ("L0/6", "L1/9", 1.0)]
    circuit = Circuit([*nodes, Node("feature", 1, 9, 1)], edges)
    assert vit.carriers(circuit).values.tolist() == [["L1/head2", "passthrough", 3.0, "L0/5", "L1/9"]]
    numbering = Nodes({Site("head", 0): 1, Site("feature", 0): 4})
    rankings = Ranking(torch.tensor([9.0, 8, 7, 0, 0])), Ranking(torch.tensor([9.0, 0, 7, 8, 1]))
    assert vit.shared_features(numbering, *rankings, 3) == {"features": 2, "features_shared": 1}


def test_saliency_maps_agree_with_the_same_formulas_on_the_librarys_model(tiny):
    evidence = definitions("benchmarks/hiding")
    model = hf.AutoModelForImageClassification.from_pretrained(tiny / "model", attn_implementation="eager")
    backbone = load_backbone(tiny / "model", "cpu", torch.float32)
    pixels = torch.randn(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    norm = [module for name, module in model.named_modules() if name.endswith("layernorm_before")][-1]
    reads = []
    norm.register_forward_hook(lambda module, inputs, output: reads.append(output))
    outputs = model(pixels, output_attentions=True)
    (slope,) = torch.autograd.grad(outputs.logits[0, 1], reads[0])
    close = {"atol": 1e-4, "rtol": 1e-3}
    torch.testing.assert_close(evidence.grad_cam(backbone, pixels, 1), reads[0][0, 1:] @ slope[0, 1:].mean(0), **close)
    steps = [(each[0].mean(0) + torch.eye(backbone.tokens)) / 2 for each in reversed(outputs.attentions)]
    rollout = torch.linalg.multi_dot(steps)[0, 1:]
    torch.testing.assert_close(evidence.attention_rollout(backbone, pixels), rollout, **close)


def test_hiding_the_evidence_beats_hiding_at_random(run):
    evidence = definitions("benchmarks/hiding")
    table = evidence.hiding_summary([evidence.hide_by_each(run, run.images.image(n), n) for n in range(0, 32, 4)])
    grey = table[table.fill == "grey"].set_index("method")
    assert grey.lead["random"] > 0 and np.allclose(grey.lead, grey["drop"]["evidence"] - grey["drop"])
    assert (table.drop_low <= table["drop"]).all() and (table["drop"] <= table.drop_high).all()


@pytest.fixture(scope="module")
def attack():
    return definitions("paper/typographic_attack")


def test_the_attacks_splits_share_no_word_font_or_photo(attack, run):
    labels = [*run.labels, "ant", "bee", "cow", "dog", "elk", "two words"]
    splits = attack.three_splits(labels, run.images, run.images)
    assert [len(split.photos) for split in splits] == attack.images
    for photos, words, fonts in splits:
        assert len(labels) - 1 not in words and len(words) >= 2 and photos and fonts
    for part in (lambda s: s.words, lambda s: s.fonts, lambda s: [photo.digest for photo in s.photos.photos]):
        every = [each for split in splits for each in part(split)]
        assert len(every) == len(set(every))


def test_the_attacks_attributions_and_shortened_passes_are_those_of_the_saved_model(attack, run, unseen, tmp_path):
    split = attack.Split(unseen.subset(range(8)), list(range(len(run.labels))), attack.FONTS[0])
    (batch,) = attack.attacked_batches(run, split)
    assert (batch.true != batch.written).all() and (batch.clean != batch.attacked).flatten(1).any(1).all()

    statistics = attack.unit_statistics(run, split)["concepts"]
    (best,) = attack.top_concepts(statistics["attribution"][:1], 1)
    more, less = (run.model.logits(batch.attacked, Edit.scale(run, best, each), "steered") for each in (1.01, 0.99))
    slope = (more - less)[range(8), batch.written] - (more - less)[range(8), batch.true]
    assert slope.mean().item() / 0.02 == pytest.approx(statistics["attribution"][best].item(), rel=0.05)

    units = attack.reading_units(statistics, attack.first_layer(run), 20)
    drawn = attack.random_concepts(statistics, units, 0)
    assert {*drawn} != {*attack.random_concepts(statistics, units, 1)}
    assert sorted(each.layer for each in drawn) == sorted(each.layer for each in units) and not {*drawn} & {*units}
    attack.Repaired.of(run, Edit.scale(run, units, -3)).save(tmp_path)
    streams = attack.early_streams(run, split)
    edited = attack.edited_outcomes(run, streams, attack.Ablation("concepts", units, -3))
    pd.testing.assert_frame_equal(edited, attack.saved_outcomes(run, tmp_path, split), atol=1e-4)
    original = attack.edited_outcomes(run, streams, None)
    assert (edited.clean_probability - original.clean_probability).abs().max() > 1e-3


@pytest.mark.parametrize(
    "successes, costs, chosen, tried",
    [([0.5, 0.05, 0], [0, 0, 0], 1, 2), ([0.5, 0.3, 0], [0, 0, 0.02], 1, 3), ([0, 0, 0], [0.04, 0.02, 0.03], 1, 3)],
)
def test_the_mildest_repair_that_is_enough_is_chosen_under_the_limit(successes, costs, chosen, tried):
    def stage(_function, _run, _streams, ablation):
        success, cost = (1, 0) if ablation is None else (successes[ablation.factor], costs[ablation.factor])
        return pd.DataFrame({"attack_success": [success] * 2, "clean_probability": 0.6 - cost})

    attack = definitions("paper/typographic_attack", stage=stage)
    found, table = attack.choose(None, [], [attack.Ablation("concepts", [], factor) for factor in range(3)])
    assert (found.factor, len(table)) == (chosen, tried)


def test_the_attacks_intervals_are_paired(attack):
    before = pd.DataFrame({"attack_success": [1, 1, 1, 1, 0, 0], "attacked_accuracy": 0, "clean_accuracy": [1, 0] * 3})
    table = attack.attack_table({"original": before, "concepts": before.assign(attack_success=[1, 0, 0, 0, 0, 0])})
    rows = table[table.condition == "concepts"].set_index("metric")
    assert rows.value["attacks_stopped"] == pytest.approx(0.75)
    assert rows.loc["clean_accuracy_change", ["low", "high"]].tolist() == [0, 0] and rows.low["clean_accuracy"] < 0.4


def test_the_evidence_benchmark_ablates_explains_circuit_and_as_many_neurons(run, unseen):
    evidence = definitions("benchmarks/evidence")
    check = evidence.name_check(run)
    neurons = evidence.NeuronUnits(run, evidence.neuron_means(run))
    first, second, third = evidence.islice(evidence.right_answers(run, unseen), 3)
    rows = [evidence.measure(run, check, neurons, *pair) for pair in [(first, second), (second, third)]]
    tested = evidence.tested_concepts(run, first.image, evidence.Target((first.label,)), check, 40).ablation
    assert rows[0]["after_concepts"] == pytest.approx(tested.after, abs=1e-4) and first.label != second.label
    assert all(row["after_neurons"] < row["before"] for row in rows)
    ablated = [evidence.Concept(0, 3), evidence.Concept(2, 5)]
    trial = evidence.NeuronTrials(neurons, first.pixels)(ablated, evidence.Target((first.label,)))
    torch.testing.assert_close(trial.logits, evidence.without_neurons(neurons, first.pixels, ablated))
    table = evidence.summary(pd.DataFrame(rows)).set_index("metric").value
    assert table["share_in_layers_0_to_2"] == 1 and table["most_boxes"] <= 12
