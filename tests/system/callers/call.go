// Sends each request in a file through the generated Go client, and prints each typed answer as JSON.
package main

import (
	"context"
	"encoding/json"
	"os"
	"reflect"

	client "example.com/generated/client"
)

type call struct {
	Service, Method, Model string
	Body                   json.RawMessage
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	configuration := client.NewConfiguration()
	configuration.Servers = client.ServerConfigurations{{URL: os.Args[1]}}
	services := reflect.ValueOf(client.NewAPIClient(configuration)).Elem()
	text, err := os.ReadFile(os.Args[2])
	must(err)
	var calls []call
	must(json.Unmarshal(text, &calls))

	answers := []interface{}{}
	for _, one := range calls {
		// By name, this is services.CostAPI.Cost(ctx).Scenario(body).Execute().
		method := services.FieldByName(one.Service + "API").MethodByName(one.Method)
		withBody := method.Call([]reflect.Value{reflect.ValueOf(context.Background())})[0].MethodByName(one.Model)
		body := reflect.New(withBody.Type().In(0))
		must(json.Unmarshal(one.Body, body.Interface()))
		results := withBody.Call([]reflect.Value{body.Elem()})[0].MethodByName("Execute").Call(nil)
		if refusal, refused := results[2].Interface().(*client.GenericOpenAPIError); refused {
			if refusal.Model() == nil {
				panic(one.Method + ": " + refusal.Error())
			}
			answers = append(answers, refusal.Model())
		} else if page, isFile := results[0].Interface().(*os.File); isFile {
			html, err := os.ReadFile(page.Name())
			must(err)
			answers = append(answers, string(html))
		} else {
			answers = append(answers, results[0].Interface())
		}
	}
	must(json.NewEncoder(os.Stdout).Encode(answers))
}
