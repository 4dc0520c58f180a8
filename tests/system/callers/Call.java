import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.model.Problem;

/** Sends each request in a file through the generated Java client, and prints each typed answer as JSON. */
public class Call {
  public static void main(String[] arguments) throws Exception {
    ApiClient client = new ApiClient();
    client.updateBaseUri(arguments[0]);
    ObjectMapper mapper = client.getObjectMapper();
    List<Object> answers = new ArrayList<>();
    for (JsonNode call : mapper.readTree(new File(arguments[1]))) {
      // By name, this is new CostApi(client).cost(scenario).
      Class<?> service = Class.forName("org.openapitools.client.api." + call.get("Service").asText() + "Api");
      Class<?> model = Class.forName("org.openapitools.client.model." + call.get("Model").asText());
      String name = call.get("Method").asText();
      try {
        Object answer =
            service
                .getMethod(Character.toLowerCase(name.charAt(0)) + name.substring(1), model)
                .invoke(service.getConstructor(ApiClient.class).newInstance(client), mapper.treeToValue(call.get("Body"), model));
        answers.add(answer instanceof File page ? Files.readString(page.toPath()) : answer);
      } catch (InvocationTargetException error) {
        if (!(error.getCause() instanceof ApiException refusal) || refusal.getResponseBody() == null) throw error;
        answers.add(mapper.readValue(refusal.getResponseBody(), Problem.class));
      }
    }
    mapper.writeValue(System.out, answers);
  }
}
