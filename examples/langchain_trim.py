"""In place of LangChain's `trim_messages`: keep what is worth remembering, and not only the end of the chat."""

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, trim_messages

from emr_agents import ChatMemory


def keep_messages(messages, *, max_tokens, token_counter, **_):
    memory = ChatMemory(max_tokens, cost=lambda text: token_counter([HumanMessage(text)]))
    memory.add(messages)
    return memory.messages()


def count_words(messages):
    return sum(len(message.text.split()) for message in messages)


chat = [SystemMessage("You are a helpful assistant.")]
for turn in range(100):
    news = "Last week I adopted a cat called Miso from a shelter in Leeds."
    chat += [HumanMessage(news if turn == 30 else "How are you doing?"), AIMessage("Fine, thanks! How can I help you?")]
chat.append(HumanMessage("What is my cat called?"))

for trim in (trim_messages, keep_messages):
    kept = trim(chat, max_tokens=100, token_counter=count_words, include_system=True)
    has_cat = any("Miso" in message.text for message in kept)
    print(f"{trim.__name__}: {count_words(kept)} words, from {kept[0].type} to {kept[-1].text!r}, Miso: {has_cat}")
