"""Train A3C on bAbI with two worker processes, and run it at two memory sizes. Usage: train_a3c.py [STEPS]"""

import sys

from emr_agents import A3C, benchmark, format_report

ENV_ID = "StreamingQA-bAbI-v0"

if __name__ == "__main__":  # The workers import this file.
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    model = A3C("transformer", ENV_ID, {"memory_size": 5}, workers=2).learn(steps)
    model.save("a3c_babi.safetensors")
    print(format_report(benchmark(ENV_ID, ["fifo", "tracker", "a3c_babi.safetensors"], memory_sizes=[5, 10])))
