/* Memory with store buffering (TSO). A store waits in its thread's buffer, in order, for as long as
 * it likes, while that thread's later loads go ahead. Define THREADS and WORDS first.
 *
 * No thread of these models loads a word that it has stored since its last fence, so loads need not
 * look in the buffer.
 */
byte memory[WORDS];
chan buffer[THREADS] = [4] of { byte, byte };

#define load(word) memory[word]
#define store(word, value) buffer[me]!word, value
#define fence() empty(buffer[me])

active [THREADS] proctype drain() {
    byte word, value;
end:
    do
    :: d_step { buffer[_pid]?word, value; memory[word] = value; word = 0; value = 0 }
    od
}
