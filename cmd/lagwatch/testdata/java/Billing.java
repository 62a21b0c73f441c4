import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.IntegerDeserializer;

/**
 * Reads integers from the topic "invoices". Like many an application, it logs a record that it cannot read and tries it again.
 * Its arguments are the broker and the group. It leaves the group when its input is closed.
 */
public class Billing {
  static volatile boolean running = true;

  public static void main(String[] args) throws Exception {
    Map<String, Object> config = Map.of("bootstrap.servers", args[0], "group.id", args[1], "auto.offset.reset", "earliest",
        "auto.commit.interval.ms", "500");
    new Thread(Billing::awaitEnd).start();
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new IntegerDeserializer())) {
      consumer.subscribe(List.of("invoices"));
      while (running) {
        try {
          consumer.poll(Duration.ofMillis(200));
        } catch (RecordDeserializationException e) {
          System.err.println(e.getMessage());
          consumer.seek(e.topicPartition(), e.offset());
          consumer.pause(List.of(e.topicPartition()));
          consumer.poll(Duration.ofMillis(500));
          consumer.resume(consumer.paused());
        }
      }
    }
  }

  static void awaitEnd() {
    new java.util.Scanner(System.in).hasNext();
    running = false;
  }
}
