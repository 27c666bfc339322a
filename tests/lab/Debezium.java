import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Properties;

/**
 * Debezium's embedded engine, printing each record as "tailrace tail --keys" does, until it is
 * killed or fails.
 *
 * Usage: Debezium SOURCE.properties
 */
public final class Debezium
{
    private static void print(ChangeEvent<String, String> event)
    {
        var line =
            Objects.toString(event.key(), "") + "\t" + Objects.toString(event.value(), "") + "\n";
        System.out.writeBytes(line.getBytes(StandardCharsets.UTF_8));
        System.out.flush();
    }

    private static void stopped(boolean success, String message, Throwable failure)
    {
        System.err.println(message);
        for (Throwable cause = failure; cause != null; cause = cause.getCause())
            System.err.println(cause);
        Runtime.getRuntime().halt(1);
    }

    public static void main(String[] arguments) throws Exception
    {
        var settings = new Properties();
        try (var reader = Files.newBufferedReader(Path.of(arguments[0]))) {
            settings.load(reader);
        }
        DebeziumEngine.create(Json.class)
            .using(settings)
            .notifying(Debezium::print)
            .using((DebeziumEngine.CompletionCallback)Debezium::stopped)
            .build()
            .run();
    }
}
