import pytest

from emr_gym import EmrGymError, load_solver

QUESTION, FACTS = "What is the dog called?", ["It rained all day.", "Ada: My dog is called Biscuit."]


@pytest.mark.parametrize("model", ["google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_text_to_text_or_a_chat_model_answers_from_the_memory_and_not_without_it(model):
    solver = load_solver(model)
    informed, blind = solver.answer([QUESTION] * 2, [FACTS, []])
    assert "Biscuit" in informed.text
    assert "Biscuit" not in blind.text
    with pytest.raises(EmrGymError, match=r"tokens, and .* takes .* smaller memory_size"):
        solver.answer([QUESTION], [FACTS * 1000])


def test_the_generator_agrees_on_cuda(cuda):
    assert "Biscuit" in load_solver("google/flan-t5-small", cuda).answer([QUESTION], [FACTS])[0].text
