# The commands behind every published figure. From the project's root, with $EMR_GYM_DATA set:
#   ./run make -f benchmarks/Makefile all
# All goes into runs/. Only the target `publish` changes the project, and no target replaces a shipped policy.
# Each training runs on one core, with one worker unless it says otherwise, so -j may be the number of cores.

export OMP_NUM_THREADS = 1
R := runs/results
SHIPPED := agents/emr_agents/policies/pretrained
SCORERS := $(foreach name,general triviaqa squad fairytaleqa,$(SHIPPED)/salience-$(name).safetensors)
.SECONDARY:

babi := StreamingQA-bAbI-v0
noisy := StreamingQA-bAbINoisy-v0
simworld := StreamingQA-SimWorld-v0
triviaqa := StreamingQA-TriviaQA-v0
bookings := BudgetQA-SGD-v0
star := BudgetQA-STAR-v0

SETS := locomo triviaqa squad fairytaleqa
SETTINGS := 8-200 8-mixed 16-200 16-400 32-800 star
WORDS := $(SETTINGS) ablations f1-sgd f1-star rough-sgd rough-star persona slots-val slots-dev budget-val budget-dev locomo
RULES := fifo lifo uniform
SEEDS := --seed 0 --seed 1 --seed 2
ALGORITHMS := a3c ppo a2c recurrent-ppo reinforce imitation
# On a CPU without bfloat16 instructions, add BF16= to the command: float32 is several times as fast there.
BF16 := --precision bfloat16
INT8 := --precision int8

# A result replaces only what the same command wrote, so the old file goes first.
fresh = $$(rm -f $@ && echo $@)
policies = $(addprefix --policy ,$(1))
done = $(addsuffix /done,$(1))

all: $(addprefix $R/,$(addsuffix .json,babi noisy simworld algorithms babi-tasks triviaqa start squad-evidence locomo-evidence \
	ask chat chat-locomo chat-tools chat-tools-dev solver/sgd solver/rewards solver/star solver/triviaqa \
	$(addprefix words/,$(WORDS)) $(addprefix suites/quick/,0-rules 1-pointwise 4-transformer) \
	$(addprefix suites/core/,0-rules 1-pointwise 2-independent 3-bigru 4-transformer 5-ppo-transformer 6-stock-ppo 7-ppo-similar) \
	$(addprefix suites/hard/,0-rules 7-ppo-similar 8-dqn-linked) \
	$(foreach set,$(SETS),budget-$(set)-evidence leaderboard/$(set)/emr-gym))) \
	$(foreach name,babi triviaqa tvqa memory-networks,$R/paper/$(name)/tables.md)

publish:
	cp -R $R/. benchmarks/results/ && python benchmarks/page.py

# These are timed, so make them alone, on an idle machine.
timed: $R/speed.json $R/training.json $R/words.json $R/chat-speed.json $R/leaderboard/speed.json
$R/speed.json $R/training.json $R/words.json $R/ask.json: $R/%.json:
	python benchmarks/$*.py --out $@

# This one needs a GPU, so no other target asks for it.
$R/gpu.json:
	python benchmarks/gpu.py --questions 0 --paid-steps 0 --seconds 5 --out $@

# The papers

paper_triviaqa := $(INT8)
paper_tvqa := --seed 0
$R/paper/%/tables.md:
	emr reproduce $* $(paper_$*) --out runs/paper/$*
	mkdir -p $(@D) && find runs/paper/$* -maxdepth 1 -type f ! -name '.*' -exec cp {} $(@D) ';'

# The shipped policies, trained again. To ship one, copy it over its namesake. In the worlds they learn from generated stories, which are many more than the official ones.

runs/weights/babi.safetensors: runs/imitated/babi/done
runs/weights/noisy.safetensors: runs/refined/noisy/done
runs/weights/simworld.safetensors: runs/refined/simworld/done
runs/weights/triviaqa.safetensors: runs/graded/done
runs/weights/bookings.safetensors: runs/bookings/done
runs/weights/dialogues.safetensors: runs/words/mixture/done
$(SCORERS:$(SHIPPED)/%=runs/weights/%): runs/weights/salience-%.safetensors: runs/scorers/%/done
$(SCORERS:$(SHIPPED)/%=runs/weights/%) $(foreach name,babi noisy simworld triviaqa bookings dialogues,runs/weights/$(name).safetensors):
	mkdir -p $(@D) && cp $(<D)/best.safetensors $@
runs/weights/salience-chat.safetensors:
	python benchmarks/chat_scorer.py --out $@
runs/weights/memn2n-all.safetensors:
	rm -f $@ && python benchmarks/babi_tasks.py --train-solver $@
runs/weights/multi-stream-synthetic.safetensors:
	rm -rf $@ runs/clips && emr video synthesize --out runs/clips
	emr train-solver StreamingQA-TVQA-v0 --data-dir runs/clips --updates 1000 --out $@

runs/imitated/%/done:
	rm -rf $(@D) && env -u EMR_GYM_DATA emr train $($*) --algo imitation --steps 1.5e6 --out $(@D) && touch $@
refine_noisy := --steps 5e6 $(addprefix --set ,learning_rate=1.5e-3 entropy=0.02 gamma=0.95 rollout=35)
refine_simworld := --steps 2e6 $(addprefix --set ,learning_rate=1e-3 entropy=0.01 gamma=0.8 rollout=30)
runs/refined/%/done: runs/imitated/%/done
	rm -rf $(@D) && emr train $($*) --algo a3c --init $(<D) --reward sparse --workers 1 --envs 256 $(refine_$*) \
		--out $(@D) && touch $@
# About one pass over the subset. More overfits it.
runs/graded/done:
	rm -rf $(@D) && emr train $(triviaqa) --algo a3c --workers 1 --steps 5e5 --grader distilbert $(BF16) --out $(@D) && touch $@
runs/bookings/done:
	rm -rf $(@D) && emr train $(bookings) --algo a3c --workers 1 --steps 1.5e6 --set width=64 --set learning_rate=3e-3 \
		--out $(@D) && touch $@

# BudgetQA. No scorer sees LoCoMo. With layers=1 the network is linear, which carries over best to other text.

budget_general := emr_gym.tasks.mixture:load_budget
budget_triviaqa := BudgetQA-TriviaQA-v0
budget_squad := BudgetQA-SQuAD-v0
budget_fairytaleqa := BudgetQA-FairytaleQA-v0
budget_locomo := BudgetQA-LoCoMo-v0
LINEAR := --validations 1 $(addprefix --set ,encodings=false layers=1 learning_rate=0.15)
scorer_general := --steps 2e6
scorer_triviaqa := --steps 2e6
scorer_squad := --steps 1e6
scorer_fairytaleqa := --steps 5e5

runs/scorers/%/done:
	rm -rf $(@D) && emr train $(budget_$*) --algo imitation $(LINEAR) $(scorer_$*) --out $(@D) && touch $@

BUDGETS := $(addprefix --budget ,400 1000 2000 4000)
ALL_RULES := $(RULES) reservoir lead-recent novelty rare-words shortest longest
measure = emr benchmark $(budget_$*) --json $(fresh)

$R/budget-%-evidence.json: $(SCORERS)
	$(measure) --score evidence $(BUDGETS) $(call policies,$(ALL_RULES) pretrained hindsight)
# GPT-2 reads a few hundred words a second on one core, so the leaderboard asks samples.
board_locomo := --limit 600
board_triviaqa := --max-streams 32
board_squad := --max-streams 12 --limit 400
board_fairytaleqa := --limit 400
$R/leaderboard/%/emr-gym.json: $(SCORERS)
	$(measure) $(INT8) $(board_$*) $(call policies,pretrained fifo lifo novelty rare-words shortest longest surprisal textrank)
$R/leaderboard/speed.json: $(SCORERS)
	python benchmarks/peers.py --out $@

# Chats

CHAT := $(SHIPPED)/salience-chat.safetensors
$R/chat.json: $(SCORERS) $(CHAT)
	python benchmarks/chat.py --out $@
$R/chat-tools.json: $(CHAT)
	python benchmarks/chat_tools.py --out $@
$R/chat-tools-dev.json: $(CHAT)
	python benchmarks/chat_tools.py --split dev --out $@
$R/chat-speed.json: $(CHAT)
	python benchmarks/chat_speed.py --out $@
runs/chat/sentences-%.jsonl: $(CHAT)
	emr benchmark $(budget_locomo) --env-arg items=sentences $(INT8) --policy $* --per-question $(fresh)
runs/chat/turns-%.jsonl:
	emr benchmark $(budget_locomo) $(INT8) --policy $* --per-question $(fresh)
$R/chat-locomo.json: $(patsubst %,runs/chat/%.jsonl,turns-novelty $(addprefix sentences-,pretrained novelty rare-words specifics))
	python benchmarks/chat_locomo.py $^ --out $@

# The network that reads words. On each set it has the default run, with three seeds.

DIALOGUES := $(SHIPPED)/dialogues.safetensors
runs/words/sgd/done: ENV = $(bookings)
runs/words/star/done: ENV = $(star)
runs/words/sgd/done runs/words/star/done:
	emr train $(ENV) $(SEEDS) --out $(@D) && touch $@
runs/words/mixture/done:
	rm -rf $(@D) && emr train emr_gym.tasks.dialogues.mixture:load_budget --steps 2e6 --validations 4 --out $(@D) && touch $@
ABLATIONS := shared_words=false threads=false alone=true
runs/words/ablated/done:
	$(foreach each,$(ABLATIONS),emr train $(bookings) --set $(each) --out $(@D)/$(firstword $(subst =, ,$(each))) &&) touch $@

setting_8-200 := $(bookings)
setting_8-mixed := $(bookings) --env-arg interleave=true
setting_16-200 := $(bookings) --env-arg customers=16
setting_16-400 := $(bookings) --env-arg customers=16 --budget 400
setting_32-800 := $(bookings) --env-arg customers=32 --budget 800
setting_star := $(star)
setting_rough-sgd := $(bookings) --env-arg roughen=true
setting_rough-star := $(star) --env-arg roughen=true
setting_persona := emr_gym.tasks.chats:load_budget --env-arg parts=persona-chat --budget 400
DIALOGUE_RULES := specifics settled unshared gazetteer
WORD_ROWS := $(call policies,$(RULES) $(DIALOGUE_RULES) transformer=$(SHIPPED)/bookings.safetensors \
	sgd=runs/words/sgd star=runs/words/star pretrained=$(DIALOGUES) hindsight)
$R/words/%.json: runs/words/sgd/done runs/words/star/done $(DIALOGUES)
	emr benchmark $(setting_$*) --score evidence --json $(fresh) $(WORD_ROWS)
$R/words/ablations.json: runs/words/sgd/done runs/words/ablated/done
	emr benchmark $(bookings) --score evidence --json $(fresh) $(call policies,settled sgd=runs/words/sgd \
		$(foreach name,shared_words threads alone,$(name)=runs/words/ablated/$(name)))

# The reader is slow, so F1 is on a sample of whole streams.
F1_ROWS = $(call policies,$(RULES) $(1) $(2)=runs/words/$(2) pretrained=$(DIALOGUES) hindsight)
$R/words/f1-sgd.json: runs/words/sgd/done $(DIALOGUES)
	emr benchmark $(bookings) $(INT8) --max-streams 60 --json $(fresh) $(call F1_ROWS,settled,sgd)
$R/words/f1-star.json: runs/words/star/done $(DIALOGUES)
	emr benchmark $(star) $(INT8) --max-streams 40 --json $(fresh) $(call F1_ROWS,settled gazetteer,star)

# The reader as the only reward. The runs under other rewards make as many steps as spend about as many answers.
PAID := --score solver $(INT8)
OTHERWISE := --algo dqn --validations 1 --set batch_size=128 --set learning_rate=5e-3
SPARSE := $(bookings) $(OTHERWISE) --reward sparse --env-arg max_questions=100
DENSE := $(bookings) $(OTHERWISE) --reward dense --envs 16
paid_sgd := $(bookings) $(SEEDS)
paid_loss-short := $(bookings) --steps 5e4 --validations 1
paid_sparse-short := $(SPARSE) --steps 2e4
paid_sparse := $(SPARSE) --steps 7e4
paid_dense-short := $(DENSE) --steps 5e3
paid_dense := $(DENSE) --steps 2.6e4
paid_star := $(star) --steps 5e5
paid_star-more := $(star) --steps 1e6 --rewards runs/solver/star
runs/solver/star-more/done: runs/solver/star/done
paid_triviaqa := $(triviaqa) --steps 6e5
runs/solver/%/done:
	rm -rf $(@D) && emr train $(paid_$*) $(PAID) --out $(@D) && touch $@
REWARDED := loss-short dense-short dense sparse-short sparse
$R/solver/sgd.json: runs/solver/sgd/done
	emr benchmark $(bookings) $(INT8) --max-streams 60 --json $(fresh) $(call policies,settled loss=$(<D))
$R/solver/rewards.json: $(call done,$(REWARDED:%=runs/solver/%))
	emr benchmark $(bookings) $(INT8) --max-streams 60 --json $(fresh) \
		$(call policies,settled $(foreach name,$(REWARDED),$(name)=runs/solver/$(name)))
$R/solver/star.json: runs/solver/star-more/done
	emr benchmark $(star) $(INT8) --max-streams 40 --json $(fresh) \
		$(call policies,gazetteer loss-short=runs/solver/star loss=$(<D))

# On TriviaQA a page is one thread, so a decision costs as much as the memory is large. A smaller budget trains faster.
LINKED := --algo dqn --network linked --score evidence --reward loss --validations 2
runs/words/slots/done:
	rm -rf $(@D) && emr train $(triviaqa) $(LINKED) --steps 1.5e5 --out $(@D) && touch $@
runs/words/budget/done:
	rm -rf $(@D) && emr train $(budget_triviaqa) --budget 400 $(LINKED) --steps 1.5e5 --out $(@D) && touch $@
TEXT_ROWS = --score evidence --json $(fresh) $(call policies,fifo lifo novelty pretrained linked=$(<D))
$R/words/slots-%.json: runs/words/slots/done
	emr benchmark $(triviaqa) --split $* $(TEXT_ROWS)
$R/words/budget-%.json: runs/words/budget/done
	emr benchmark $(budget_triviaqa) --split $* --max-streams 40 $(TEXT_ROWS)
$R/words/locomo.json: runs/words/budget/done
	emr benchmark $(budget_locomo) $(TEXT_ROWS)

# The suites

$R/suites/%/0-rules.json:
	emr suite $* --policy fifo --policy lifo --policy novelty --json $(fresh)
# The suites share a method's folder, so the tasks that they have in common are trained once.
method = $(lastword $(subst -, ,$*))
suite_5-ppo-transformer := --algo ppo --label PPO
suite_7-ppo-similar := --algo ppo --label similar
suite_8-dqn-linked := --algo dqn --label linked
$R/suites/hard/8-dqn-linked.json: SEEDS = --seed 0
$R/suites/%.json:
	emr suite $(*D) $(or $(suite_$(*F)),--label $(method)) --network $(method) $(SEEDS) \
		--out runs/suites/$(*F) --json $(fresh)
$R/suites/core/6-stock-ppo.json:
	python benchmarks/stock_ppo.py --json $(fresh)

# Where to begin on TriviaQA

runs/start/%/done:
	emr train $(budget_triviaqa) --budget 400 --algo a3c --reward $* --workers 1 --steps 3e5 --validations 3 $(SEEDS) \
		--out $(@D) && touch $@
$R/start.json: runs/start/delta/done runs/start/sparse/done
	emr benchmark $(budget_triviaqa) --budget 400 --score evidence --json $(fresh) \
		$(call policies,uniform lifo novelty delta=runs/start/delta sparse=runs/start/sparse hindsight)

# The simulated worlds

$R/babi.json $R/noisy.json $R/simworld.json: $R/%.json: $(SHIPPED)/%.safetensors
	emr benchmark $($*) --json $(fresh) $(call policies,$(RULES) tracker pretrained hindsight)
runs/algorithms/a3c/done: WORKERS = --workers 1
runs/algorithms/%/done:
	rm -rf $(@D) && emr train $(babi) --algo $* --steps 1e6 $(WORKERS) --out $(@D) && touch $@
$R/algorithms.json: $(call done,$(ALGORITHMS:%=runs/algorithms/%))
	emr benchmark $(babi) --json $(fresh) $(call policies,fifo $(foreach name,$(ALGORITHMS),$(name)=runs/algorithms/$(name)))
$R/babi-tasks.json: emr_gym/models/weights/memn2n-all.safetensors
	python benchmarks/babi_tasks.py --out $@

# Text in slots

$R/triviaqa.json: $(SHIPPED)/triviaqa.safetensors
	emr benchmark $(triviaqa) $(INT8) --json $(fresh) $(call policies,lifo pretrained)
$R/solver/triviaqa.json: runs/solver/triviaqa/done
	emr benchmark $(triviaqa) $(INT8) --json $(fresh) $(call policies,$(RULES) loss=$(<D))
$R/squad-evidence.json: ID = SQuAD
$R/locomo-evidence.json: ID = LoCoMo
$R/squad-evidence.json $R/locomo-evidence.json: $(SHIPPED)/triviaqa.safetensors
	emr benchmark StreamingQA-$(ID)-v0 --score evidence --json $(fresh) \
		$(call policies,$(RULES) novelty pretrained hindsight)
